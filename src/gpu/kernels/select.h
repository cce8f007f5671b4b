/* The first best element of each run by the formula BETTER, and its place. With CARRIED the run
 * holds the winners of chunks, whose places are in `carried`. */

INLINE bool better(T a, T b) {
  return (BETTER) || (a != a && b == b);
}

/* A negative place means that a thread has seen nothing. */
INLINE bool wins(T a, i64 a_place, T b, i64 b_place) {
  if (a_place < 0 || b_place < 0) return b_place < 0;
  return better(a, b) || (!better(b, a) && a_place < b_place);
}

KERNEL void select_kernel(ARGS(wk_reduce_args), BUFFER(1, const S, in), BUFFER(2, S, out),
                          BUFFER(3, i64, places), BUFFER(4, const i64, carried)) {
  GROUP_MEMORY T scratch[THREADS];
  GROUP_MEMORY i64 place_scratch[THREADS];
  AWAIT_EARLIER();
  chunk mine = find_chunk(&args, 3, GROUP_ID, THREAD_ID);
  u32 lane = THREAD_ID % TEAM;

  T best = ZERO;
  i64 place = -1;
  UNROLL_SOME
  for (i64 i = mine.first + lane; i < mine.last; i += TEAM) {
    T value = LOAD(S, in[mine.at[0] + i * args.step]);
    bool leads = place < 0 || better(value, best);
    best = leads ? value : best;
    place = leads ? i : place;
  }
  UNROLL
  for (u32 mask = 1; mask < TEAM; mask *= 2) {
    T rival = F(exchange)(best, mask, scratch, THREAD_ID);
    i64 rival_place = exchange_i64(place, mask, place_scratch, THREAD_ID);
    bool leads = wins(rival, rival_place, best, place);
    best = leads ? rival : best;
    place = leads ? rival_place : place;
  }

  if (lane != 0 || !mine.last) return;
  out[mine.at[1] + mine.number] = STORE(S, best);
  places[mine.at[2] + mine.number] = CARRIED ? carried[mine.at[0] + place] : place;
}

/* How reduce and select share out their work: a team of TEAM threads to each chunk of each run. */

typedef struct {
  i64 at[WK_LOOP_OPERANDS]; /* of the run's start and of its results */
  i64 first, last;          /* the chunk; it is empty for a team that has no run */
  u32 number;
} chunk;

INLINE chunk find_chunk(ARGUMENT const wk_reduce_args *args, int operands, u32 group, u32 me) {
  u32 groups_per_chunk = CEIL_DIV(args->loop.count, THREADS / TEAM);
  u32 item = group % groups_per_chunk * (THREADS / TEAM) + me / TEAM;
  chunk mine;
  mine.number = group / groups_per_chunk;
  mine.first = mine.number * args->chunk;
  mine.last = item < args->loop.count ? LESSER(mine.first + args->chunk, args->length) : 0;
  locate(&args->loop, LESSER(item, args->loop.count - 1), operands, mine.at);
  return mine;
}

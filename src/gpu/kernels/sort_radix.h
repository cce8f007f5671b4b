/* Passes of a radix sort over a tile of elements and their places. A pass ranks the elements by one
 * digit, and rearranges them in group memory so that they leave in runs. A row of several tiles
 * takes one pass a launch, guided by `ends` from sort_count.h. A row of one tile takes them all at
 * once.
 *
 * A crew of 32 threads ranks adjacent elements, 32 at a step. There is a thread for each digit. */

enum {
  TILE = THREADS * EACH,
  CREWS = THREADS / 32,
  SLOT_WORDS = GREATER(sizeof(key), sizeof(PLACE)) / 4
};

/* The threads of this one's crew that hold the same digit, as bits. `marks` is zero between calls.
 */
INLINE u32 peers_of(u32 digit, u32 lane, GROUP u32 *marks) {
#if defined(ballot) && !ATOMIC_MATCH
  u32 peers = ~(u32)0;
  UNROLL
  for (int bit = 0; bit < WK_DIGIT_BITS; bit++) {
    bool is_set = digit & 1 << bit;
    peers &= ballot(is_set) ^ (is_set ? 0 : ~(u32)0);
  }
  return peers;
#else
  group_add_u32(marks + digit, (u32)1 << lane);
  CREW_BARRIER();
  u32 peers = marks[digit];
  CREW_BARRIER();
  if (peers >> lane == 1) marks[digit] = 0;
  return peers;
#endif
}

/* How many of the crew's elements with this digit came before. The last peer counts them all in. */
INLINE u32 rank_in_crew(u32 digit, u32 lane, GROUP u32 *counts, GROUP u32 *marks) {
  u32 peers = peers_of(digit, lane, marks);
  u32 rank = counts[digit] + count_bits(peers & (((u32)1 << lane) - 1));
  CREW_BARRIER();
  if (peers >> lane == 1) counts[digit] = rank + 1;
  CREW_BARRIER();
  return rank;
}

/* Turns the crews' counts of this thread's digit into where their elements start in the tile.
 * Returns where all of them end. */
INLINE u32 place_digit(GROUP u32 *counts, GROUP i64 *scratch, u32 me) {
  u32 total = 0;
  UNROLL
  for (int crew = 0; crew < CREWS; crew++)
    total += counts[crew * WK_DIGITS + me];
  u32 start = 0;
  UNROLL
  for (u32 mask = 1; mask < THREADS; mask *= 2) {
    u32 other = (u32)exchange_i64(total, mask, scratch, me);
    if (me & mask) start += other;
    total += other;
  }
  UNROLL
  for (int crew = 0; crew < CREWS; crew++) {
    u32 count = counts[crew * WK_DIGITS + me];
    counts[crew * WK_DIGITS + me] = start;
    start += count;
  }
  return start;
}

#define EACH_STEP                                                                                  \
  UNROLL                                                                                           \
  for (int i = 0; i < EACH; i++)                                                                   \
    if (!WHOLE_ROWS || i < steps)
#define SLOT (crew * 32 * steps + i * 32 + lane)

KERNEL void sort_radix_kernel(ARGS(wk_sort_args), BUFFER(1, const S, in), BUFFER(2, S, out),
                              BUFFER(3, const PLACE, old_places), BUFFER(4, PLACE, new_places),
                              BUFFER(5, i64, last_places), BUFFER(6, const PLACE, ends)) {
  GROUP_MEMORY u64 room[GREATER(TILE * SLOT_WORDS, CREWS * WK_DIGITS) / 2];
  GROUP_MEMORY u32 counts[CREWS * WK_DIGITS];
  GROUP_MEMORY i64 scratch[THREADS];
  GROUP_MEMORY PLACE shifts[WK_DIGITS]; /* from a slot in the tile to a place in the row */
  GROUP u32 *marks = (GROUP u32 *)room;
  GROUP S *element_slots = (GROUP S *)room;
  GROUP PLACE *place_slots = (GROUP PLACE *)room;

  const u32 me = THREAD_ID;
  const u32 lane = me % 32;
  const u32 crew = me / 32;
  const u32 row = GROUP_ID / args.tiles;
  const u32 tile = GROUP_ID % args.tiles;
  const i64 first = (i64)tile * TILE;
  const u32 count = (u32)LESSER(args.rows.length - first, (i64)TILE);
  const int steps = WHOLE_ROWS ? CEIL_DIV(count, THREADS) : EACH;
  const i64 start = row * args.rows.length;
  in += args.rows.in + start + first;
  old_places += start + first;

  S elements[EACH];
  PLACE places[EACH];
  EACH_STEP elements[i] = in[LESSER(SLOT, count - 1)];
  EACH_STEP places[i] = args.is_first ? (PLACE)(first + SLOT) : old_places[LESSER(SLOT, count - 1)];
  const PLACE end = WHOLE_ROWS ? 0 : ends[((i64)row * WK_DIGITS + me) * args.tiles + tile];

  i32 bit = args.low_bit;
  for (;; bit += WK_DIGIT_BITS) {
    BARRIER();
    UNROLL
    for (int c = 0; c < CREWS; c++)
      counts[c * WK_DIGITS + me] = marks[c * WK_DIGITS + me] = 0;
    BARRIER();

    /* Padding has the greatest digit and the last slots, so it stays at the end. */
    u32 ranks[EACH];
    EACH_STEP {
      u32 digit = SLOT < count ? digit_of(elements[i], args.descending, bit) : WK_DIGITS - 1;
      u32 rank = rank_in_crew(digit, lane, counts + crew * WK_DIGITS, marks + crew * WK_DIGITS);
      ranks[i] = rank * WK_DIGITS + digit;
    }
    BARRIER();
    u32 digit_end = place_digit(counts, scratch, me);
    shifts[me] = WHOLE_ROWS ? 0 : end - (PLACE)LESSER(digit_end, count);
    BARRIER();

    EACH_STEP ranks[i] = ranks[i] / WK_DIGITS + counts[crew * WK_DIGITS + ranks[i] % WK_DIGITS];
    EACH_STEP element_slots[ranks[i]] = elements[i];
    BARRIER();
    EACH_STEP elements[i] = element_slots[SLOT];
    BARRIER();
    EACH_STEP place_slots[ranks[i]] = places[i];
    BARRIER();
    EACH_STEP places[i] = place_slots[SLOT];
    if (!WHOLE_ROWS || bit + WK_DIGIT_BITS >= args.high_bit) break;
  }

  out += args.rows.out + start;
  new_places += start;
  last_places += args.places + start;
  EACH_STEP {
    if (SLOT >= count) continue;
    PLACE place = (PLACE)SLOT + shifts[digit_of(elements[i], args.descending, bit)];
    out[place] = elements[i];
    if (args.is_last)
      last_places[place] = places[i];
    else
      new_places[place] = places[i];
  }
}

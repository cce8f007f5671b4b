/* Passes of a radix sort over a tile of keys and their places. A pass ranks the keys by one digit,
 * and rearranges them in group memory so that they leave in runs. A row of one tile takes all the
 * passes at once. A longer one takes a launch for each, and a guide says where a tile's digits go:
 * the running sums of sort_count.h or, under CHAINED, each row's totals and then the board.
 *
 * A crew of 32 threads ranks adjacent keys, 32 at a step. There is a thread for each digit. */

enum {
  TILE = THREADS * EACH,
  CREWS = THREADS / 32,
  SLOT_BYTES = GREATER(sizeof(key), sizeof(PLACE))
};

/* How many of the crew's elements with this digit came before. Its peers, the threads that hold the
 * same digit, find each other in `marks`, and the last of them counts them all in. */
INLINE u32 rank_in_crew(u32 digit, u32 lane, GROUP u16 *counts, GROUP u32 *marks) {
  group_add_u32(marks + digit, (u32)1 << lane);
  CREW_BARRIER();
  u32 peers = marks[digit];
  u32 rank = counts[digit] + count_bits(peers & (((u32)1 << lane) - 1));
  CREW_BARRIER();
  if (peers >> lane == 1) {
    counts[digit] = (u16)(rank + 1);
    marks[digit] = 0;
  }
  CREW_BARRIER();
  return rank;
}

/* Turns the crews' counts of this thread's digit into where their elements start in the tile.
 * Returns how many there are. */
INLINE u32 place_digit(GROUP u16 *counts, GROUP i64 *scratch, u32 me) {
  u32 total = 0;
  UNROLL
  for (int crew = 0; crew < CREWS; crew++)
    total += counts[crew * WK_DIGITS + me];
  u32 start = sum_before(total, scratch, me);
  UNROLL
  for (int crew = 0; crew < CREWS; crew++) {
    u32 count = counts[crew * WK_DIGITS + me];
    counts[crew * WK_DIGITS + me] = (u16)start;
    start += count;
  }
  return total;
}

#define EACH_STEP                                                                                  \
  UNROLL                                                                                           \
  for (int i = 0; i < EACH; i++)

RESIDENT_KERNEL void sort_radix_kernel(ARGS(wk_sort_args), BUFFER(1, const BITS, in),
                                       BUFFER(2, BITS, out), BUFFER(3, const PLACE, old_places),
                                       BUFFER(4, PLACE, new_places), BUFFER(5, i64, last_places),
                                       BUFFER(6, PLACE, guide), BUFFER(7, const BITS, original)) {
  GROUP_MEMORY i64 room[GREATER(TILE * SLOT_BYTES, CREWS * WK_DIGITS * 4) / 8];
  GROUP_MEMORY u16 counts[CREWS * WK_DIGITS];
  GROUP_MEMORY PLACE shifts[WK_DIGITS]; /* from a slot in the tile to a place in the row */
  GROUP u32 *marks = (GROUP u32 *)room;
  GROUP key *key_slots = (GROUP key *)room;
  GROUP PLACE *place_slots = (GROUP PLACE *)room;

  const u32 me = THREAD_ID;
  const u32 crew = me / 32;
  const u32 slot = crew * 32 * EACH + me % 32; /* the first of this thread's */
  const u32 row = GROUP_ID / args.tiles;
  const u32 tile = GROUP_ID % args.tiles;
  const i64 start = row * args.rows.length;
  const PLACE first = (PLACE)tile * TILE;
  const i32 left = (i32)LESSER(args.rows.length - first, (i64)TILE) - (i32)slot;

  key keys[EACH];
  PLACE places[EACH] = {0};
  read_keys(&args, in + args.rows.in + start + first + slot, left, 32, EACH, keys);
#if CHAINED
  guide += args.guide + me;
  GLOBAL volatile u32 *post = (GLOBAL u32 *)guide + (args.rows.count + GROUP_ID) * WK_DIGITS;
  PLACE target = tile == 0 ? sum_before(guide[(i64)row * WK_DIGITS], room, me) : 0;
#else
  i64 earlier = (i64)me * args.tiles + tile - 1;
  PLACE target = WHOLE_ROWS || earlier < 0 ? 0 : guide[(i64)row * WK_DIGITS * args.tiles + earlier];
#endif

  i32 bit = args.low_bit;
  for (;; bit += WK_DIGIT_BITS) {
    BARRIER();
    UNROLL
    for (int c = 0; c < CREWS; c++)
      marks[c * WK_DIGITS + me] = counts[c * WK_DIGITS + me] = 0;
    BARRIER();
    u32 ranks[EACH];
    EACH_STEP ranks[i] = rank_in_crew(digit_of(keys[i], bit), me % 32, counts + crew * WK_DIGITS,
                                      marks + crew * WK_DIGITS);
    BARRIER();
    u32 held = place_digit(counts, room, me);
#if CHAINED
    *post = tile == 0 ? ENDED | (target + held) : COUNTED | held;
#else
    (void)held;
#endif
    BARRIER();
    EACH_STEP {
      ranks[i] += counts[crew * WK_DIGITS + digit_of(keys[i], bit)];
      key_slots[ranks[i]] = keys[i];
    }

    /* The places are fetched only now, since until here they would only take up registers. */
    if (WHOLE_ROWS ? bit == args.low_bit : args.is_first) {
      EACH_STEP places[i] = first + (PLACE)slot + i * 32;
    } else if (!WHOLE_ROWS) {
      EACH_STEP places[i] = i * 32 < left ? (old_places + start + first + slot)[i * 32] : 0;
    }
    BARRIER();
    EACH_STEP keys[i] = key_slots[slot + i * 32];
    BARRIER();
    EACH_STEP place_slots[ranks[i]] = places[i];
#if CHAINED
    if (tile > 0) target = look_back(post, tile, held);
#endif
    shifts[me] = WHOLE_ROWS ? 0 : target - counts[me];
    BARRIER();
    EACH_STEP places[i] = place_slots[slot + i * 32];
    if (!WHOLE_ROWS || bit + WK_DIGIT_BITS >= args.high_bit) break;
  }

  out += args.rows.out + start + slot;
  if (args.is_last) {
    last_places += args.places + start + slot;
    original += args.original + start;
    EACH_STEP {
      if (i * 32 >= left) continue;
      PLACE at = shifts[digit_of(keys[i], bit)] + i * 32;
      out[at] = bits_of_key(keys[i], args.descending, original + places[i]);
      last_places[at] = places[i];
    }
    return;
  }
  new_places += start + slot;
  EACH_STEP {
    if (i * 32 >= left) continue;
    PLACE at = shifts[digit_of(keys[i], bit)] + i * 32;
    out[at] = (BITS)keys[i];
    new_places[at] = places[i];
  }
}

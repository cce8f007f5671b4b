/* Placing a tile's digits with no count before each pass, where a group may wait for an earlier
 * one. A thread posts its tile's count of its digit, and adds up the earlier tiles' until it meets
 * one that has posted where its elements end. Then it posts that too. The board starts as zeros. */

enum { COUNTED = 1 << 30, WINDOW = 8 };
#define ENDED ((u32)1 << 31)

/* Where the tile's elements of this thread's digit start. `post` is its own place on the board. */
INLINE u32 look_back(GLOBAL volatile u32 *post, u32 tile, u32 count) {
  u32 start = 0;
  for (u32 back = 1;;) {
    u32 seen[WINDOW];
    UNROLL
    for (int i = 0; i < WINDOW; i++)
      seen[i] = *(post - (i64)LESSER(back + i, tile) * WK_DIGITS);
    UNROLL
    for (int i = 0; i < WINDOW; i++) {
      if (!seen[i]) break;
      start += seen[i] % COUNTED;
      back++;
      if (seen[i] < ENDED) continue;
      *post = ENDED | (start + count);
      return start;
    }
  }
}

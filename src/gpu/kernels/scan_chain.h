/* Scanning in one pass, where a group may wait for an earlier one. Each posts its chunk's total. In
 * a link of THREADS chunks, a group gathers the earlier totals, a thread to each, and the last
 * group posts the fold up to the link's end. What is folded with what never depends on timing.
 *
 * The board starts as zeros. Each 32 bits of a post go in a word of their own with a mark, so a
 * word that is seen is whole, and no fence is needed. */

enum { POST_WORDS = CEIL_DIV(T_BYTES, 4) };

typedef union {
  T value;
  u32 halves[POST_WORDS];
} post;

INLINE void publish(GLOBAL volatile u64 *board, i64 place, T value) {
  post mine = {value};
  UNROLL
  for (int i = 0; i < POST_WORDS; i++)
    board[place * POST_WORDS + i] = (u64)1 << 32 | mine.halves[i];
}

INLINE T await(GLOBAL volatile const u64 *board, i64 place) {
  post theirs;
  UNROLL
  for (int i = 0; i < POST_WORDS; i++) {
    u64 word = 0;
    while (!word)
      word = board[place * POST_WORDS + i];
    theirs.halves[i] = (u32)word;
  }
  return theirs.value;
}

/* The fold of the chunks before this one, which is number `item` of all and `chunk` of its row.
 * A link's last group posts the running fold in the place of its total, which no one needs. */
INLINE T chain(GLOBAL volatile u64 *board, i64 item, u32 chunk, T total, T identity,
               GROUP T *scratch, u32 me) {
  u32 in_link = chunk % THREADS;
  bool ends_link = in_link == THREADS - 1;
  if (me == 0 && !ends_link) publish(board, item, total);
  T carry = me <= in_link && me < chunk ? await(board, item - 1 - me) : identity;
  fold_before(&carry, identity, 1, THREADS, scratch, me);
  if (me == 0 && ends_link) publish(board, item, combine(carry, total));
  return carry;
}

/* Whether dropout keeps each weight of [heads, some queries, keys]. Operands: the flags, and the
 * seed. */

FLAT(kept_weights) {
  const wk_kept_weights_args own = args.kept_weights;
  i64 line = item / own.keys;
  i64 row = own.first_row + line / own.count * own.queries + line % own.count;
  OPERAND(0, b8)
  [item] = is_kept(row_word(OPERAND(1, u64)[0], row), (u32)(item % own.keys), (u32)own.threshold);
}

/* The least sort key of one column in a block of rows, and the complement of the greatest. Their
 * top bits are flipped, so that a signed minimum joins the blocks. Operands: the pairs, and the
 * matrix. */

FLAT(key_range) {
  i64 first = item / args.group.columns * WK_RANGE_ROWS;
  i64 count = LESSER(args.group.rows - first, (i64)WK_RANGE_ROWS);
  GLOBAL const S *column =
      OPERAND(1, S) + first * args.group.row + item % args.group.columns * args.group.column;
  u64 least = ~(u64)0;
  u64 greatest = 0;
  UNROLL_SOME
  for (i64 i = 0; i < count; i++) {
    u64 key = F(sort_key)(LOAD(S, column[i * args.group.row]));
    least = LESSER(least, key);
    greatest = GREATER(greatest, key);
  }
  OPERAND(0, u64)[2 * item] = least ^ (u64)1 << 63;
  OPERAND(0, u64)[2 * item + 1] = ~greatest ^ (u64)1 << 63;
}

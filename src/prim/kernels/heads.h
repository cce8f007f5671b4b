/* Whether each row differs from the one before it, as any with NaN does. The first does not.
 * Operands: the flags, the matrix, and the order of its rows. */

FLAT(heads) {
  bool differs = false;
  if (item > 0) {
    GLOBAL const i64 *order = OPERAND(2, i64);
    GLOBAL const S *row =
        OPERAND(1, S) + (args.group.has_order ? order[item] : item) * args.group.row;
    GLOBAL const S *before =
        OPERAND(1, S) + (args.group.has_order ? order[item - 1] : item - 1) * args.group.row;
    for (i64 c = 0; c < args.group.columns && !differs; c++)
      differs = LOAD(S, row[c * args.group.column]) != LOAD(S, before[c * args.group.column]);
  }
  OPERAND(0, b8)[item] = differs;
}

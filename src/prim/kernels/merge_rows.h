/* One step of a stable merge sort of rows that are too wide to pack: each counts those of the other
 * run that go before it. Operands: the new order, the matrix, and the old order. */

FLAT(merge_rows) {
  GLOBAL const i64 *order = OPERAND(2, i64);
  GLOBAL const S *mine = OPERAND(1, S) + order[item] * args.group.row;
  i64 run = args.group.run;
  i64 other = (item & -run) ^ run;
  i64 low = other;
  i64 high = LESSER(other + run, args.group.rows);
  while (low < high) {
    i64 middle = (low + high) >> 1;
    GLOBAL const S *rival = OPERAND(1, S) + order[middle] * args.group.row;
    u64 my_key = 0;
    u64 rival_key = 0;
    for (i64 c = 0; c < args.group.columns && my_key == rival_key; c++) {
      my_key = F(sort_key)(LOAD(S, mine[c * args.group.column]));
      rival_key = F(sort_key)(LOAD(S, rival[c * args.group.column]));
    }
    bool is_before = rival_key == my_key ? other < item : rival_key < my_key;
    low = is_before ? middle + 1 : low;
    high = is_before ? high : middle;
  }
  OPERAND(0, i64)[(item & ~run) + (low - other)] = order[item];
}

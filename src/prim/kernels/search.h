/* For each value, the first place in its sorted row that holds no less, or the last place if none
 * does. Operands: the places, the rows, and the values. */

FLAT(search) {
  i64 length = args.search.length;
  GLOBAL const S *row = OPERAND(1, S) + item / args.search.values_per_row * length;
  u64 key = F(sort_key)(LOAD(S, OPERAND(2, S)[item]));
  i64 low = 0;
  i64 high = length - 1;
  while (low < high) {
    i64 middle = low + (high - low) / 2;
    if (F(sort_key)(LOAD(S, row[middle])) < key)
      low = middle + 1;
    else
      high = middle;
  }
  OPERAND(0, i64)[item] = low;
}

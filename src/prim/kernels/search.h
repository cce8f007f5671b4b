/* Where each value belongs in its sorted row. Operands: the places, the rows, and the values.
 *
 * Left and right compare as ATen does, so NaN on either side sends the search onwards. The nearest
 * place is the first that holds no less in the order of a sort, or else the last. */

INLINE bool NAME(goes_before)(T entry, T value, i64 side) {
  if (side == WK_SEARCH_NEAREST) return F(sort_key)(entry) < F(sort_key)(value);
  return side == WK_SEARCH_LEFT ? !(entry >= value) : !(entry > value);
}

FLAT(search) {
  i64 length = args.search.length;
  GLOBAL const S *row = OPERAND(1, S) + item / args.search.values_per_row * length;
  T value = LOAD(S, OPERAND(2, S)[item]);
  i64 low = 0;
  i64 high = args.search.side == WK_SEARCH_NEAREST ? length - 1 : length;
  while (low < high) {
    i64 middle = (low + high) >> 1;
    bool is_before = NAME(goes_before)(LOAD(S, row[middle]), value, args.search.side);
    low = is_before ? middle + 1 : low;
    high = is_before ? high : middle;
  }
  OPERAND(0, i64)[item] = low;
}

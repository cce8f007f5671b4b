/* Packs some columns of a row into one integer that sorts as they do, each in the bits that its
 * range needs. Operands: the keys, the matrix, the order of its rows, and the ranges from
 * key_range.h. */

FLAT(pack_keys) {
  i64 place = args.group.has_order ? OPERAND(2, i64)[item] : item;
  GLOBAL const S *row = OPERAND(1, S) + place * args.group.row;
  u64 key = 0;
  u32 shift = 0;
  UNROLL
  for (int i = 0; i < WK_KEY_FIELDS; i++) {
    if (i >= args.group.field_count) break;
    i64 column = args.group.fields[i];
    u64 least = OPERAND(3, u64)[2 * column] ^ (u64)1 << 63;
    u64 field = F(sort_key)(LOAD(S, row[column * args.group.column])) - least;
    key |= field << shift;
    shift += args.group.widths[i];
  }
  if (args.group.keys_are_narrow)
    OPERAND(0, u32)[item] = (u32)key ^ (u32)1 << 31;
  else
    OPERAND(0, u64)[item] = key ^ (u64)1 << 63;
}

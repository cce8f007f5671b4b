/* Keeps the elements where a mask is set, a span of it to an item. One launch counts them, and the
 * next puts them where the running sums say. Operands: the results, the mask, the sums, and the
 * values. Without values, S is int64 and each element gives its own place. */

FLAT(compact) {
  enum { SPAN = WK_COMPACT_SPAN(ON_HOST) };
  const i64 first = item * SPAN;
  GLOBAL const b8 *mask = OPERAND(1, b8) + first;
  const int count = (int)LESSER(args.compact.length - first, (i64)SPAN);
  u64 kept = 0;
  UNROLL
  for (int i = 0; i < (ON_HOST ? count : SPAN); i++)
    kept |= (u64)(i < count && mask[i] != 0) << i;
  i64 kept_count = count_bits(kept) + (SPAN > 32 ? count_bits(kept >> 32) : 0);
  if (args.compact.only_counts) {
    OPERAND(0, i64)[item] = kept_count;
    return;
  }

  GLOBAL S *out = OPERAND(0, S) + OPERAND(2, i64)[item] - kept_count;
  for (; kept; kept &= kept - 1) {
    u64 below = (kept - 1) & ~kept;
    i64 place = first + count_bits(below) + (SPAN > 32 ? count_bits(below >> 32) : 0);
    if (args.compact.has_values)
      *out++ = OPERAND(3, S)[place];
    else
      *out++ = STORE(S, CONVERT(i64, T, place));
  }
}

/* Repeats each source until the results reach its end. An item makes a span of the results, so the
 * work is even however skewed the counts are. Operands: the results, the running sums of the
 * counts, and the values. Without values, S is int64 or int32 and each source gives its own place.
 * Ends that do not rise give nonsense, but nothing out of range is touched. */

/* The first source from `low` to `high` that ends beyond `place`. */
INLINE i64 NAME(source_of)(GLOBAL const i64 *ends, i64 place, i64 low, i64 high) {
  while (low < high) {
    i64 middle = (low + high) >> 1;
    bool is_spent = ends[middle] <= place;
    low = is_spent ? middle + 1 : low;
    high = is_spent ? high : middle;
  }
  return low;
}

FLAT(repeat) {
  enum { SPAN = WK_REPEAT_SPAN(ON_HOST) };
  GLOBAL const i64 *ends = OPERAND(1, i64);
  const i64 last = args.repeat.sources - 1;
  const i64 first = item * SPAN;
  const i64 count = LESSER(args.repeat.total - first, (i64)SPAN);
  i64 source = NAME(source_of)(ends, first, 0, last);
  i64 end = ends[source];

  DEFINE_SPAN(results, SPAN);
  UNROLL
  for (int i = 0; i < SPAN; i++) {
    /* The next source is usually near. Doubling strides cross a long run of zeros. */
    for (i64 stride = 1; i < count && end <= first + i && source < last; stride *= 2) {
      i64 reach = LESSER(source + stride, last);
      source = NAME(source_of)(ends, first + i, source + 1, reach);
      end = ends[source];
    }
    if (args.repeat.has_values)
      results.at[i] = OPERAND(2, S)[source];
    else
      results.at[i] = STORE(S, CONVERT(i64, T, source));
  }
  STORE_SPAN(OPERAND(0, S) + first, results, SPAN, count);
}

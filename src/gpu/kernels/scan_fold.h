/* Folding by COMBINE across threads. */

INLINE T combine(T a, T b) {
  return COMBINE;
}

/* Each exchange doubles the span of `total`, and the upper half learns what the lower holds. */
INLINE T fold_before(PRIVATE T *total, T before, u32 from, u32 to, GROUP T *scratch, u32 me) {
  UNROLL
  for (u32 mask = from; mask < to; mask *= 2) {
    T other = F(exchange)(*total, mask, scratch, me);
    if (me & mask) before = combine(before, other);
    *total = combine(*total, other);
  }
  return before;
}

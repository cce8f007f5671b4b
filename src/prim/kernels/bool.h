/* Helpers for T = b8. */

INLINE T F(add)(T a, T b) {
  return (T)(a | b);
}

INLINE T F(mul)(T a, T b) {
  return (T)(a & b);
}

INLINE u64 F(sort_key)(T a) {
  return a;
}

/* How a tiled product reads its factors: in slabs of TILE lines (rows of a, columns of b) by DEPTH
 * steps along k, which the group's threads share out. What the factors are is said by the part that
 * follows, matmul_factors.h, convolution_factors.h or filter_factors.h. */

enum { DEPTH = T_BYTES * TILE > 256 ? 8 : 16, FETCHES = TILE * DEPTH / THREADS };

/* Neighbouring threads take neighbouring elements, whichever way the factor lies. */
INLINE u32 line_of(bool along_k, u32 item) {
  return along_k ? item / DEPTH : item % TILE;
}

INLINE u32 depth_of(bool along_k, u32 item) {
  return along_k ? item % DEPTH : item / TILE;
}

/* Which weights of attention dropout keeps. That depends only on the seed, the row and the key, so
 * every kernel may visit them in its own order, forward and backward.
 *
 * Philox would cost more than the softmax: a thread of the backward pass holds no neighbours to
 * share a counter with. So each row gets a word from SplitMix64, and a weight is a cheap
 * permutation of that word and its key. */

INLINE u32 row_word(u64 seed, i64 row) {
  u64 x = seed + (u64)row * 0x9E3779B97F4A7C15UL;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9UL;
  x = (x ^ x >> 27) * 0x94D049BB133111EBUL;
  return (u32)(x >> 32);
}

/* `threshold` is the chance of being dropped, out of 2^32. */
INLINE bool is_kept(u32 word, u32 key, u32 threshold) {
  u32 x = (word ^ key * 0x9E3779B9u) * 0x21F0AAADu;
  return (x ^ x >> 15) * 0x735A2D97u >= threshold;
}

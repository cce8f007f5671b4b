/* Folds elements of S by COMBINE into memory that other threads may be folding into. Types wider
 * than a word are only added, and only doubles need more than 32-bit atomics. Buffers are padded to
 * whole words. */

#if ADDS && T_CLASS >= FLOAT_CLASS && defined(HAS_FLOAT_ATOMICS)
#define PART R
INLINE void accumulate_part(GLOBAL R *table, i64 at, R value) {
  atomic_add_float(table + at, value);
}
#elif T_CLASS >= FLOAT_CLASS && T_BYTES == 8 * (T_CLASS == COMPLEX_CLASS ? 2 : 1)
#define PART f64
INLINE void accumulate_part(GLOBAL f64 *table, i64 at, f64 value) {
  GLOBAL u64 *word = (GLOBAL u64 *)table + at;
  for (u64 seen = 0, expected = 1; seen != expected;) {
    expected = seen;
    seen = compare_swap_u64(word, expected, bits_of_f64(f64_of_bits(expected) + value));
  }
}
#elif T_CLASS == INTEGER_CLASS && T_BYTES == 8
#define PART i64
/* The halves are added apart, and whoever overflows the low one carries. */
INLINE void accumulate_part(GLOBAL i64 *table, i64 at, i64 value) {
  GLOBAL u32 *words = (GLOBAL u32 *)(table + at);
  u32 before = fetch_add_u32(words, (u32)value);
  fetch_add_u32(words + 1, (u32)((u64)value >> 32) + (before + (u32)value < before ? 1 : 0));
}
#else
#if T_CLASS == COMPLEX_CLASS
#define PART f32
#define FOLD_PARTS(a, b) ((a) + (b))
#else
#define PART S
INLINE T combine(T a, T b) {
  return COMBINE;
}
#define FOLD_PARTS(a, b) STORE(S, combine(LOAD(S, a), LOAD(S, b)))
#endif
/* Replaces the whole word that holds the element. */
INLINE void accumulate_part(GLOBAL PART *table, i64 at, PART value) {
  const int per_word = 4 / sizeof(PART);
  GLOBAL u32 *word = (GLOBAL u32 *)table + at / per_word;
  for (u32 seen = 0, expected = 1; seen != expected;) {
    union {
      u32 word;
      PART parts[4 / sizeof(PART)];
    } next;
    next.word = expected = seen;
    next.parts[at % per_word] = FOLD_PARTS(next.parts[at % per_word], value);
    seen = compare_swap_u32(word, expected, next.word);
  }
}
#endif

INLINE void accumulate_pack(GLOBAL S *table, i64 at, PRIVATE const S *values) {
#if T_CLASS == COMPLEX_CLASS
  accumulate_part((GLOBAL PART *)table, 2 * at, values[0].re);
  accumulate_part((GLOBAL PART *)table, 2 * at + 1, values[0].im);
#elif WIDTH == 4 && defined(HAS_PACKED_ATOMICS)
  atomic_add_floats(table + at, values);
#else
  UNROLL
  for (int w = 0; w < WIDTH; w++)
    accumulate_part(table, at + w, values[w]);
#endif
}

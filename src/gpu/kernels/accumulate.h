/* Adds an element of S into memory that other threads may be adding into. Only doubles need more
 * than 32-bit atomics. Buffers are padded to whole words. */

#if T_CLASS >= FLOAT_CLASS && T_BYTES == 8 * (T_CLASS == COMPLEX_CLASS ? 2 : 1)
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
#define ADD_PARTS(a, b) ((a) + (b))
#else
#define PART S
#define ADD_PARTS(a, b) STORE(S, F(add)(LOAD(S, a), LOAD(S, b)))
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
    next.parts[at % per_word] = ADD_PARTS(next.parts[at % per_word], value);
    seen = compare_swap_u32(word, expected, next.word);
  }
}
#endif

INLINE void accumulate(GLOBAL S *table, i64 at, S value) {
#if T_CLASS == COMPLEX_CLASS
  accumulate_part((GLOBAL PART *)table, 2 * at, value.re);
  accumulate_part((GLOBAL PART *)table, 2 * at + 1, value.im);
#else
  accumulate_part(table, at, value);
#endif
}

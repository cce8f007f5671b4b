/* An element's key is an unsigned integer of its own width that rises in the order asked for. The
 * zeros are equal and NaN is greatest. BITS is a dtype of that width, in which keys are stored. */

#if T_BYTES == 8
typedef u64 key;
#else
typedef u32 key;
#endif

#define SIGN ((key)1 << (8 * sizeof(S) - 1))
#define ALL (SIGN | (SIGN - 1))

typedef union {
  S element;
  BITS bits;
} either;

INLINE key key_of(BITS bits, bool descending) {
  key word = (key)bits & ALL;
#if T_CLASS == FLOAT_CLASS
  either both;
  both.bits = bits;
  T value = LOAD(S, both.element);
  word = IS_NAN(value) ? ALL : value == 0 ? SIGN : word ^ (word & SIGN ? ALL : SIGN);
#elif T_CLASS == BOOL_CLASS
  word = word != 0;
#else
  word ^= (S)-1 < 0 ? SIGN : 0;
#endif
  return descending ? word ^ ALL : word;
}

/* A zero's sign and a NaN's bits are not in the key, and are fetched again from `original`. */
INLINE BITS bits_of_key(key word, bool descending, GLOBAL const BITS *original) {
  word = descending ? word ^ ALL : word;
#if T_CLASS == FLOAT_CLASS
  if (word == ALL || word == SIGN) return *original;
  return (BITS)(word ^ (word & SIGN ? SIGN : ALL));
#else
  return (BITS)(word ^ ((S)-1 < 0 ? SIGN : 0));
#endif
}

/* The first pass reads elements, and the later ones keys. Padding has the greatest key. */
INLINE void read_keys(ARGUMENT const wk_sort_args *args, GLOBAL const BITS *in, i32 left, int step,
                      int count, PRIVATE key *keys) {
  UNROLL
  for (int i = 0; i < count; i++)
    keys[i] = i * step < left ? (key)in[i * step] & ALL : ALL;
  if (!args->is_first) return;
  UNROLL
  for (int i = 0; i < count; i++)
    keys[i] = i * step < left ? key_of((BITS)keys[i], args->descending) : ALL;
}

INLINE u32 digit_of(key word, i32 low_bit) {
  return (u32)(word >> low_bit) % WK_DIGITS;
}

/* The sum of the values of the group's earlier threads. */
INLINE u32 sum_before(u32 value, GROUP i64 *scratch, u32 me) {
  u32 before = 0;
  UNROLL
  for (u32 mask = 1; mask < THREADS; mask *= 2) {
    u32 other = (u32)exchange_i64(value, mask, scratch, me);
    if (me & mask) before += other;
    value += other;
  }
  return before;
}

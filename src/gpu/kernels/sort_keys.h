/* An element's key is an unsigned integer of its own width that rises in the order asked for. The
 * zeros are equal and NaN is greatest. Elements move as they are, so no bit of one is lost. */

#if T_BYTES == 8
typedef u64 key;
#else
typedef u32 key;
#endif

INLINE key key_of(S element, bool descending) {
  const key sign = (key)1 << (8 * sizeof(S) - 1);
  const key all = sign | (sign - 1);
  T value = LOAD(S, element);
#if T_CLASS == FLOAT_CLASS
  key word = sizeof(S) == 2 ? (key)element : (key)F(bits_of)(value);
  word = value != value ? all : value == 0 ? sign : word ^ (word & sign ? all : sign);
#else
  key word = ((key)value ^ ((S)-1 < 0 ? sign : 0)) & all;
#endif
  return descending ? word ^ all : word;
}

INLINE u32 digit_of(S element, bool descending, i32 low_bit) {
  return (u32)(key_of(element, descending) >> low_bit) % WK_DIGITS;
}

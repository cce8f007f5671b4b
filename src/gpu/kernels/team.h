/* Cooperation on values of T within a team: an aligned power of two of a group's threads.
 * All threads of the group must make each call. `scratch` has a T for every thread. */

/* The value of the thread whose number differs from this one's by the bit `mask`. */
INLINE T F(exchange)(T value, u32 mask, GROUP T *scratch, u32 me) {
#if LANES > 1
  if (mask < LANES) {
    union {
      T value;
      u32 words[CEIL_DIV(T_BYTES, 4)];
    } both;
    both.words[0] = 0;
    both.value = value;
    UNROLL
    for (int i = 0; i < CEIL_DIV(T_BYTES, 4); i++)
      both.words[i] = shuffle_xor(both.words[i], mask);
    return both.value;
  }
#endif
  BARRIER();
  scratch[me] = value;
  BARRIER();
  return scratch[me ^ mask];
}

INLINE T F(team_sum)(T value, u32 team, GROUP T *scratch, u32 me) {
  UNROLL
  for (u32 mask = 1; mask < team; mask *= 2)
    value = F(add)(value, F(exchange)(value, mask, scratch, me));
  return value;
}

#if T_CLASS == FLOAT_CLASS
/* NaN is passed over. */
INLINE T F(team_max)(T value, u32 team, GROUP T *scratch, u32 me) {
  UNROLL
  for (u32 mask = 1; mask < team; mask *= 2)
    value = fmax(value, F(exchange)(value, mask, scratch, me));
  return value;
}
#endif

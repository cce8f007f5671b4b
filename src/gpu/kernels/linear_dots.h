/* A pack of weights times its inputs. Weights have BITS each, or are of S if that is 0. The inputs
 * are first made into a factor, which then serves several packs. */

enum { SPAN = BITS == 4 ? 32 : BITS == 8 ? 16 : 16 / sizeof(S) }; /* the weights in a pack */

#if BITS && ROUNDS && defined(HAS_INTEGER_DOTS)
/* Inputs become 16-bit multiples of a step, which is a power of two. An instruction then takes two
 * products, straight from the codes. */
typedef struct {
  u32 pairs[SPAN / 2];
  f32 step, total;
} factor;

/* The input at a place among the pairs. The even int4 codes of a word come before its odd ones. */
INLINE int input_at(int place) {
  return BITS == 8 ? place : place / 8 * 8 + place % 4 * 2 + place / 4 % 2;
}

INLINE factor factor_of(PRIVATE const f32 *x) {
  factor made;
  f32 peak = 1e-30f;
  made.total = 0;
  UNROLL
  for (int i = 0; i < SPAN; i++) {
    peak = fmax(peak, fabs(x[i]));
    made.total += x[i];
  }
  /* The margin keeps the peak from rounding up to 2^15. The total passes on a NaN. */
  const u32 step = ((bits_of_f32(peak) + 0x400u) & 0x7f800000u) - (14u << 23);
  const f32 inverse = f32_of_bits((254u << 23) - step);
  made.step = fma(made.total, 0.0f, f32_of_bits(step));

  const f32 rounder = 12582912.0f; /* beside 1.5 * 2^23, the lowest bit stands for 1 */
  UNROLL
  for (int i = 0; i < SPAN; i += 2)
    made.pairs[i / 2] = join_low_halves(bits_of_f32(fma(x[input_at(i)], inverse, rounder)),
                                        bits_of_f32(fma(x[input_at(i + 1)], inverse, rounder)));
  return made;
}

INLINE f32 dot_of(PRIVATE const factor *x, words pack, u32 exponent) {
  i32 sum = 0;
  UNROLL
  for (int i = 0; i < SPAN / 4; i++) {
    const u32 codes = BITS == 8 ? pack.at[i] : pack.at[i / 2] >> i % 2 * 4 & 0x0f0f0f0fu;
    sum = add_products(sum, x->pairs[2 * i], x->pairs[2 * i + 1], codes);
  }
  return (f32)sum * x->step;
}

#else
typedef struct {
  f32 at[SPAN];
  f32 excess, total;
} factor;

/* Converting an integer is slow, so a code is instead put among the fraction bits of a power of
 * two. That gives the code plus this much, which is taken off the whole sum later. */
INLINE f32 excess_of(int i) {
  return BITS == 8 ? 384.0f : i % 2 ? 16.0f : 256.0f;
}

/* A byte moves to where its lowest bit stands for 1 beside 2^8, and its upper half does beside 2^4.
 * The exponent is no literal, since one instruction could not then both mask and set. */
INLINE f32 weight_of(words pack, int i, u32 exponent) {
#if BITS
  const int byte = i * BITS / 8;
  const u32 word = pack.at[byte / 4];
  const u32 moved = byte % 4 < 2 ? word << (15 - byte % 2 * 8) : word >> (1 + byte % 2 * 8);
  if (BITS == 8) return f32_of_bits((moved & 0x7f8000u) ^ (exponent + 0x2400000u));
  return f32_of_bits(i % 2 ? (moved & 0x780000u) | exponent
                           : (moved & 0x78000u) | (exponent + 0x2000000u));
#else
  return PASTE(element_of_, S)(pack, i);
#endif
}

INLINE factor factor_of(PRIVATE const f32 *x) {
  factor made;
  f32 totals[2] = {0, 0}; /* of the even inputs, and of the odd */
  UNROLL
  for (int i = 0; i < SPAN; i++)
    totals[i % 2] += made.at[i] = x[i];
  made.excess = totals[0] * excess_of(0) + totals[1] * excess_of(1);
  made.total = totals[0] + totals[1];
  return made;
}

INLINE f32 dot_of(PRIVATE const factor *x, words pack, u32 exponent) {
  f32 sum = 0;
  UNROLL
  for (int i = 0; i < SPAN; i++)
    sum = fma(x->at[i], weight_of(pack, i, exponent), sum);
  return BITS ? sum - x->excess : sum;
}
#endif

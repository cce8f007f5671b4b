/* How a thread holds and multiplies its share of the weights, which have BITS each, or are of S if
 * that is 0. A share is PACKS packs from each of COLUMNS columns of each side of a pair. */

#define RMS_NORM 1
#define LAYER_NORM 2

enum { SIDES = PAIRED + 1, LINES = 8 / PACKS, COLUMNS = LINES / SIDES };
enum { SPAN = BITS == 4 ? 32 : BITS == 8 ? 16 : 16 / sizeof(S) }; /* the weights in a pack */
enum { INPUT_PACKS = SPAN * sizeof(S) / 16, NORM_PACKS = SPAN * sizeof(P) / 16 };

typedef struct ALIGNED(16) {
  u32 at[4];
} words;

/* Element `i` of an array of packs. */
#define ELEMENT(tag, packs, i) PASTE(element_of_, tag)((packs)[(i) * sizeof(tag) / 16], i)

INLINE f32 element_of_f32(words pack, int i) {
  return f32_of_bits(pack.at[i % 4]);
}

INLINE f32 element_of_bf16(words pack, int i) {
  return f32_of_bits(i % 2 ? pack.at[i / 2 % 4] & 0xffff0000u : pack.at[i / 2 % 4] << 16);
}

INLINE f32 element_of_f16(words pack, int i) {
  return f32_of_f16((u16)(pack.at[i / 2 % 4] >> i % 2 * 16));
}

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

/* One side's weights. The columns past the last stand in as that, and the packs as the first. */
typedef struct {
  GLOBAL const words *values;
  GLOBAL const u32 *scales;
  u32 first, last;
} side;

typedef struct {
  words values[PACKS][LINES];
  u32 scales[PACKS][LINES];
  words norm_weights[PACKS][NORM_PACKS], norm_biases[PACKS][NORM_PACKS];
} share;

INLINE u32 pack_number(u32 first, int p, u32 packs) {
  return first + p * TEAM < packs ? first + p * TEAM : 0;
}

INLINE void fetch_side(PRIVATE share *mine, int which, side from, u32 first, u32 packs) {
  UNROLL
  for (int c = 0; c < COLUMNS; c++) {
    const u64 line = (u64)LESSER(from.first + c, from.last) * packs;
    UNROLL
    for (int p = 0; p < PACKS; p++) {
      const u64 at = line + pack_number(first, p, packs);
      mine->values[p][which * COLUMNS + c] = STREAM_PACK(words, from.values + at);
      if (BITS == 4) mine->scales[p][which * COLUMNS + c] = from.scales[at];
    }
  }
}

INLINE void fetch_parameter(PRIVATE words *to, GLOBAL const P *from, i64 offset, f32 neutral,
                            u32 pack) {
  const u32 bits = sizeof(P) == 4 ? bits_of_f32(neutral) : (u32)STORE(P, neutral) * 0x10001u;
  const words absent = {{bits, bits, bits, bits}};
  UNROLL
  for (int i = 0; i < NORM_PACKS; i++) {
    to[i] = absent;
    if (offset >= 0)
      to[i] = LOAD_PACK(words, from + offset + (u64)pack * SPAN + i * 16 / sizeof(P));
  }
}

/* What a thread knows of one row of inputs, and has summed of it. Under RMS_NORM the scale is
 * applied last, so that nothing waits for it. */
typedef struct {
  GLOBAL const words *inputs;
  f32 mean, scale, squares;
  f32 sums[LINES];
} tally;

INLINE f32 input_of(PRIVATE const share *mine, int p, int i, f32 x, PRIVATE const tally *row) {
  if (NORM == LAYER_NORM)
    return (x - row->mean) * row->scale * ELEMENT(P, mine->norm_weights[p], i) +
           ELEMENT(P, mine->norm_biases[p], i);
  return NORM == RMS_NORM ? x * ELEMENT(P, mine->norm_weights[p], i) : x;
}

INLINE void multiply_pack(PRIVATE tally *row, PRIVATE const share *mine, int p, u32 pack,
                          bool counts, u32 exponent) {
  words inputs[INPUT_PACKS];
  UNROLL
  for (int i = 0; i < INPUT_PACKS; i++)
    inputs[i] = row->inputs[(u64)pack * INPUT_PACKS + i];

  f32 parts[LINES];
  UNROLL
  for (int c = 0; c < LINES; c++)
    parts[c] = 0;
  f32 totals[2] = {0, 0}; /* of the even inputs, and of the odd */
  f32 squares = 0;
  UNROLL
  for (int i = 0; i < SPAN; i++) {
    const f32 raw = ELEMENT(S, inputs, i);
    const f32 x = input_of(mine, p, i, raw, row);
    squares = fma(raw, raw, squares);
    totals[i % 2] += x;
    UNROLL
    for (int c = 0; c < LINES; c++)
      parts[c] = fma(x, weight_of(mine->values[p][c], i, exponent), parts[c]);
  }

  const f32 excess = totals[0] * excess_of(0) + totals[1] * excess_of(1);
  row->squares += counts ? squares : 0;
  UNROLL
  for (int c = 0; c < LINES; c++) {
    f32 part = BITS ? parts[c] - excess : parts[c];
    if (BITS == 4)
      part = part * f32_of_bits(mine->scales[p][c] << 16) +
             (totals[0] + totals[1]) * f32_of_bits(mine->scales[p][c] & 0xffff0000u);
    row->sums[c] += counts ? part : 0;
  }
}

/* Of the whole row: the sum of the inputs, or of their squared distances from the mean. */
INLINE f32 sum_inputs(PRIVATE const tally *row, u32 k, bool squared, GROUP f32 *scratch, u32 me) {
  f32 total = 0;
  for (u32 at = me % TEAM; at < k / (16 / sizeof(S)); at += TEAM) {
    const words pack = row->inputs[at];
    UNROLL
    for (int i = 0; i < (int)(16 / sizeof(S)); i++) {
      const f32 x = PASTE(element_of_, S)(pack, i);
      total += squared ? (x - row->mean) * (x - row->mean) : x;
    }
  }
  return F(team_sum)(total, TEAM, scratch, me);
}

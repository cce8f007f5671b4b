/* How a thread holds and multiplies its share of the weights: PACKS packs from each of COLUMNS
 * columns of each side of a pair. */

#define RMS_NORM 1
#define LAYER_NORM 2

enum { SIDES = PAIRED + 1, LINES = 8 / PACKS, COLUMNS = LINES / SIDES };
enum { INPUT_PACKS = SPAN * sizeof(S) / 16, NORM_PACKS = SPAN * sizeof(P) / 16 };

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

  f32 x[SPAN];
  f32 squares = 0;
  UNROLL
  for (int i = 0; i < SPAN; i++) {
    const f32 raw = ELEMENT(S, inputs, i);
    x[i] = input_of(mine, p, i, raw, row);
    squares = fma(raw, raw, squares);
  }
  row->squares += counts ? squares : 0;

  const factor ready = factor_of(x);
  UNROLL
  for (int c = 0; c < LINES; c++) {
    f32 part = dot_of(&ready, mine->values[p][c], exponent);
    if (BITS == 4)
      part = part * f32_of_bits(mine->scales[p][c] << 16) +
             ready.total * f32_of_bits(mine->scales[p][c] & 0xffff0000u);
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

/* Decodes quantized weights, a span to an item. Operands: the results, the values, the scales. */

FLAT(dequantize) {
  enum { SPAN = WK_DEQUANTIZE_SPAN(ON_HOST) };
  DEFINE_SPAN(results, SPAN);
  if (args.dequantize.is_int4) {
    typedef struct ALIGNED(SPAN / 2) {
      u8 at[SPAN / 2];
    } pairs;
    const pairs values = OPERAND(1, pairs)[item];
    const u32 both = OPERAND(2, u32)[item / (WK_QUANTIZED_GROUP / SPAN)];
    const f32 scale = f32_of_bits(both << 16);
    const f32 offset = f32_of_bits(both & 0xffff0000u);
    UNROLL
    for (int i = 0; i < SPAN; i += 2) {
      results.at[i] = STORE(S, (T)((f32)(values.at[i / 2] & 15) * scale + offset));
      results.at[i + 1] = STORE(S, (T)((f32)(values.at[i / 2] >> 4) * scale + offset));
    }
  } else {
    typedef struct ALIGNED(LESSER(SPAN, 16)) {
      i8 at[SPAN];
    } bytes;
    const bytes values = OPERAND(1, bytes)[item];
    const f32 scale = OPERAND(2, f32)[item / args.dequantize.spans];
    UNROLL
    for (int i = 0; i < SPAN; i++)
      results.at[i] = STORE(S, (T)((f32)values.at[i] * scale));
  }
  STORE_SPAN(OPERAND(0, S) + item * SPAN, results, SPAN, SPAN);
}

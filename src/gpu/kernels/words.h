/* Packs that stay whole words while they wait in registers. As an array of halves, a pack would be
 * taken apart as soon as it is loaded, and need twice as many. */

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

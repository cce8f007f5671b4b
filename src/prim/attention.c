/* Fused attention. */
#include "prim/prim.h"

static wk_heads heads_of(const wk_tensor *x) {
  return (wk_heads){wk_operand_of(x), wk_broadcast_stride(x, 4, 0), wk_broadcast_stride(x, 4, 1),
                    wk_broadcast_stride(x, 4, 2), wk_broadcast_stride(x, 4, 3)};
}

static wk_heads features_of(wk_scope *s, wk_tensor *x) {
  bool adjacent = wk_size(x, -1) == 1 || wk_stride(x, -1) == 1;
  return heads_of(adjacent ? x : wk_prim_clone(s, x, x->dtype));
}

void wk_prim_attention(wk_scope *s, wk_tensor *out, wk_triple qkv, wk_tensor *mask, double scale,
                       bool causal) {
  if (!wk_ok(s) || wk_numel(out) == 0) return;
  wk_command command;
  command.primitive = WK_PRIM_attention;
  command.attention = (wk_attention_command){
      .batch = out->sizes[0],
      .key_heads = qkv.second->sizes[1],
      .group = out->sizes[1] / qkv.second->sizes[1],
      .queries = out->sizes[2],
      .keys = qkv.second->sizes[2],
      .depth = qkv.first->sizes[3],
      .value_depth = out->sizes[3],
      .out = heads_of(out),
      .q = features_of(s, qkv.first),
      .k = features_of(s, qkv.second),
      .v = features_of(s, qkv.third),
      .scale = wk_bits_of(wk_scalar_float(scale), out->dtype),
      .causal = causal,
  };
  if (mask) command.attention.mask = heads_of(mask);
  wk_submit(s, out->device, &command);
}

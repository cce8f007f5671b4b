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

static int64_t threshold_for(double dropout) {
  return wk_lesser((int64_t)(dropout * 0x1p32), UINT32_MAX);
}

static wk_attention_command command_for(wk_scope *s, wk_heads out, wk_attending how) {
  wk_training training = how.training;
  return (wk_attention_command){
      .batch = how.q->sizes[0],
      .key_heads = how.k->sizes[1],
      .group = how.q->sizes[1] / how.k->sizes[1],
      .queries = how.q->sizes[2],
      .keys = how.k->sizes[2],
      .depth = how.q->sizes[3],
      .value_depth = how.v->sizes[3],
      .out = out,
      .q = features_of(s, how.q),
      .k = features_of(s, how.k),
      .v = features_of(s, how.v),
      .mask = how.mask ? heads_of(how.mask) : (wk_heads){{NULL}},
      .scale = wk_bits_of(wk_scalar_float(how.scale), out.at.dtype),
      .causal = how.causal,
      .seed = wk_operand_of(training.seed),
      .statistics = wk_operand_of(training.statistics),
      .first_row = training.first_row,
      .threshold = threshold_for(training.dropout),
      .gain = wk_bits_of(wk_scalar_float(wk_dropout_gain(training.dropout)), out.at.dtype),
  };
}

void wk_prim_attention(wk_scope *s, wk_tensor *out, wk_attending how) {
  if (!wk_ok(s) || wk_numel(out) == 0) return;
  wk_command command;
  command.primitive = WK_PRIM_attention;
  command.attention = command_for(s, heads_of(out), how);
  wk_submit(s, out->device, &command);
}

void wk_prim_attention_gradient(wk_scope *s, wk_triple of_qkv, wk_tensor *of_out, wk_tensor *out,
                                wk_attending how) {
  if (!wk_ok(s)) return;
  wk_command command;
  command.primitive = WK_PRIM_attention_gradient;
  command.attention_gradient = (wk_attention_gradient_command){
      command_for(s, features_of(s, out), how), features_of(s, of_out), heads_of(of_qkv.first),
      heads_of(of_qkv.second), heads_of(of_qkv.third)};
  wk_submit(s, out->device, &command);
}

wk_tensor *wk_prim_kept_weights(wk_scope *s, wk_attending how, int64_t first, int64_t count) {
  int64_t keys = wk_size(how.k, 2);
  wk_tensor *kept =
      wk_new(s, how.q->device, WK_BOOL, WK_DIMS(wk_size(how.q, 0), wk_size(how.q, 1), count, keys));
  wk_kept_weights_args args = {how.training.first_row + first, count, wk_size(how.q, 2), keys,
                               threshold_for(how.training.dropout)};
  wk_prim_flat(s, WK_FLAT_kept_weights, WK_UINT8, wk_numel(kept),
               WK_TENSORS(kept, how.training.seed), &(wk_flat_args){.kept_weights = args});
  return kept;
}

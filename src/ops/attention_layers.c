/* The whole layers that torch.nn hands to a device when it needs no gradients. */
#include "ops/ops.h"

enum { QUERY, KEY, VALUE, PARTS };
enum { MASK_OF_KEYS = 1 }; /* ATen's mask_type for [batch, keys] */

static bool check_layer(wk_scope *s, wk_tensor *const *inputs, int64_t width, int64_t heads,
                        const wk_tensor *weight, const wk_tensor *bias) {
  for (int i = 0; i < PARTS; i++)
    if (inputs[i]->rank != 3 || wk_size(inputs[i], 2) != width ||
        !wk_same_dims(wk_sizes(inputs[i]), wk_sizes(inputs[QUERY])))
      wk_fail(s, WK_ERROR_VALUE,
              "expected query, key and value of the same sizes [batch, length, %" PRId64
              "], got %s",
              width, wk_show(wk_sizes(inputs[i])).text);
  if (heads <= 0 || width % heads != 0)
    wk_fail(s, WK_ERROR_VALUE, "the %" PRId64 " heads must divide `embed_dim`, %" PRId64, heads,
            width);
  if (wk_ok(s) && (!wk_same_dims(wk_sizes(weight), WK_DIMS(PARTS * width, width)) ||
                   !wk_same_dims(wk_sizes(bias), WK_DIMS(PARTS * width))))
    wk_fail(s, WK_ERROR_VALUE,
            "expected `qkv_weight` of [3 * embed_dim, embed_dim] and `qkv_bias` of [3 * "
            "embed_dim], got %s and %s",
            wk_show(wk_sizes(weight)).text, wk_show(wk_sizes(bias)).text);
  return wk_ok(s);
}

static bool are_same(const wk_tensor *a, const wk_tensor *b) {
  return a->buffer == b->buffer && a->offset == b->offset &&
         wk_same_dims(wk_strides(a), wk_strides(b));
}

/* Each input times its third of the weights, as [batch, heads, length, depth]. For self-attention
 * that is one product. */
static void project(wk_scope *s, wk_tensor **parts, int64_t heads, wk_tensor *weight,
                    wk_tensor *bias) {
  wk_tensor *x = parts[QUERY];
  int64_t width = wk_size(x, 2);
  bool same = are_same(x, parts[KEY]) && are_same(x, parts[VALUE]);
  wk_tensor *all = same ? wk_linear(s, x, weight, bias) : NULL;
  for (int i = 0; i < PARTS && wk_ok(s); i++) {
    wk_tensor *part = same ? wk_narrowed(s, all, 2, i * width, width)
                           : wk_linear(s, parts[i], wk_narrowed(s, weight, 0, i * width, width),
                                       wk_narrowed(s, bias, 0, i * width, width));
    parts[i] = wk_transpose(
        s, wk_view(s, part, WK_DIMS(wk_size(x, 0), wk_size(x, 1), heads, width / heads)), 1, 2);
  }
}

static wk_tensor *attention_mask(wk_scope *s, wk_tensor *mask, wk_scalar type) {
  if (!mask) return NULL;
  if (mask->dtype == WK_BOOL) mask = wk_logical_not(s, mask);
  bool of_keys = type.dtype && wk_scalar_to_double(type) == MASK_OF_KEYS && mask->rank == 2;
  return of_keys ? wk_unsqueeze(s, wk_unsqueeze(s, mask, 1), 1) : mask;
}

/* Multi-head attention over [batch, length, embed_dim], with its projections. A bool mask says what
 * to hide, and any other is added. With a `mask_type` of 1 it is [batch, keys], and otherwise it
 * broadcasts to [batch, heads, queries, keys]. Without `need_weights` the second result
 * is NULL. */
WK_OP2(native_multi_head_attention, "_native_multi_head_attention", "", (TENSOR, query),
       (TENSOR, key), (TENSOR, value), (INT, embed_dim), (INT, num_head), (TENSOR, qkv_weight),
       (TENSOR, qkv_bias), (TENSOR, proj_weight), (TENSOR, proj_bias), (TENSOR, mask, None),
       (BOOL, need_weights, True), (BOOL, average_attn_weights, True), (SCALAR, mask_type, None)) {
  wk_tensor *parts[] = {query, key, value};
  if (!check_layer(s, parts, embed_dim, num_head, qkv_weight, qkv_bias)) return WK_FAILED_PAIR;
  project(s, parts, num_head, qkv_weight, qkv_bias);
  mask = attention_mask(s, mask, mask_type);
  wk_pair found = {NULL, NULL};
  if (need_weights) {
    found = wk_scaled_dot_product_attention_with_weights(s, parts[QUERY], parts[KEY], parts[VALUE],
                                                         mask, 0, false, NULL, WK_NO_SCALAR, false);
    if (average_attn_weights)
      found.second = wk_mean(s, found.second, WK_DIMS(1), false, WK_DTYPE_NONE);
  } else {
    found.first = wk_scaled_dot_product_attention(s, parts[QUERY], parts[KEY], parts[VALUE], mask,
                                                  0, false, WK_NO_SCALAR, false);
  }
  wk_tensor *joined = wk_reshape(s, wk_transpose(s, found.first, 1, 2), wk_sizes(query));
  return (wk_pair){wk_linear(s, joined, proj_weight, proj_bias), found.second};
}

static wk_tensor *normalized(wk_scope *s, wk_tensor *x, wk_tensor *weight, wk_tensor *bias,
                             double eps) {
  return wk_native_layer_norm(s, x, WK_DIMS(wk_size(x, -1)), weight, bias, eps).first;
}

/* Self-attention as in wk_native_multi_head_attention, then two linear maps around a ReLU or a
 * GELU. Each half is added to its input, with a layer norm before it or after the sum. */
WK_OP(transformer_encoder_layer, "_transformer_encoder_layer_fwd", "", (TENSOR, src),
      (INT, embed_dim), (INT, num_heads), (TENSOR, qkv_weight), (TENSOR, qkv_bias),
      (TENSOR, proj_weight), (TENSOR, proj_bias), (BOOL, use_gelu), (BOOL, norm_first),
      (FLOAT, eps), (TENSOR, norm_weight_1), (TENSOR, norm_bias_1), (TENSOR, norm_weight_2),
      (TENSOR, norm_bias_2), (TENSOR, ffn_weight_1), (TENSOR, ffn_bias_1), (TENSOR, ffn_weight_2),
      (TENSOR, ffn_bias_2), (TENSOR, mask, None), (SCALAR, mask_type, None)) {
  wk_tensor *x = norm_first ? normalized(s, src, norm_weight_1, norm_bias_1, eps) : src;
  x = wk_native_multi_head_attention(s, x, x, x, embed_dim, num_heads, qkv_weight, qkv_bias,
                                     proj_weight, proj_bias, mask, false, false, mask_type)
          .first;
  x = wk_add(s, x, src, WK_ONE);
  if (!norm_first) x = normalized(s, x, norm_weight_1, norm_bias_1, eps);

  wk_tensor *y = norm_first ? normalized(s, x, norm_weight_2, norm_bias_2, eps) : x;
  y = wk_linear(s, y, ffn_weight_1, ffn_bias_1);
  y = use_gelu ? wk_gelu(s, y, "none") : wk_relu(s, y);
  y = wk_add(s, wk_linear(s, y, ffn_weight_2, ffn_bias_2), x, WK_ONE);
  return norm_first ? y : normalized(s, y, norm_weight_2, norm_bias_2, eps);
}

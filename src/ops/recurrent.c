/* The elementwise steps of LSTM and GRU cells, and their gradients. The gates lie side by side in
 * [batch, gates * width], in PyTorch's order, and come from the products with the weights. */
#include "ops/notation.h"

static wk_tensor *gate(wk_scope *s, wk_tensor *gates, int which, const wk_tensor *state) {
  if (!gates) return wk_int(s, 0);
  return wk_narrow(s, gates, -1, which * wk_size(state, 1), wk_size(state, 1));
}

static wk_tensor *new_gates(wk_scope *s, const wk_tensor *state, int count) {
  wk_check_rank(s, state, "the state", 2);
  wk_check_float(s, state);
  return wk_new(s, state->device, state->dtype,
                WK_DIMS(wk_size(state, 0), count * wk_size(state, 1)));
}

/* What goes into the gates, from the input and from the hidden state. The biases may be NULL. */
typedef struct sources {
  wk_tensor *input, *hidden, *input_bias, *hidden_bias;
} sources;

static void check_sources(wk_scope *s, sources all, const wk_tensor *state, int count) {
  wk_dims sizes = WK_DIMS(wk_size(state, 0), count * wk_size(state, 1));
  wk_check_has_sizes(s, all.input, "input_gates", sizes);
  wk_check_has_sizes(s, all.hidden, "hidden_gates", sizes);
  wk_check_has_sizes(s, all.input_bias, "input_bias", (wk_dims){sizes.values + 1, 1});
  wk_check_has_sizes(s, all.hidden_bias, "hidden_bias", (wk_dims){sizes.values + 1, 1});
}

static wk_tensor *bias_gradient(wk_scope *s, wk_tensor *of_gates, bool has_bias) {
  return has_bias ? wk_sum(s, of_gates, WK_DIMS(0), false, WK_DTYPE_NONE) : NULL;
}

/* The next hidden state and cell, and the gates after their activations. */
WK_OP3(lstm_cell, "_thnn_fused_lstm_cell", "", (TENSOR, input_gates), (TENSOR, hidden_gates),
       (TENSOR, cx), (TENSOR, input_bias, None), (TENSOR, hidden_bias, None)) {
  check_sources(s, (sources){input_gates, hidden_gates, input_bias, hidden_bias}, cx, 4);
  wk_tensor *a = wk_given_or(s, input_bias, 0);
  wk_tensor *b = wk_given_or(s, hidden_bias, 0);
  wk_tensor *column = wk_counting_along(s, 4 * wk_size(cx, 1), 1);
  int64_t width = wk_size(cx, 1);
  wk_tensor *x = input_gates;
  wk_tensor *h = hidden_gates;
  wk_tensor *gates =
      WK_MAP_INTO(s, new_gates(s, cx, 4),
                  "trunc_divide(column, width) == 2 ? tanh(x + h + a + b) : sigmoid(x + h + a + b)",
                  column, width, x, h, a, b);
  wk_tensor *i = gate(s, gates, 0, cx);
  wk_tensor *f = gate(s, gates, 1, cx);
  wk_tensor *g = gate(s, gates, 2, cx);
  wk_tensor *o = gate(s, gates, 3, cx);
  wk_tensor *cy = WK_MAP(s, cx->dtype, "f * cx + i * g", f, cx, i, g);
  return (wk_triple){WK_MAP(s, cx->dtype, "o * tanh(cy)", o, cy), cy, gates};
}

/* The gradients of the gates, of the cell before, and of a bias, which is NULL if there is none. */
WK_OP3(lstm_cell_backward, "_thnn_fused_lstm_cell_backward_impl", "", (TENSOR, grad_hy, None),
       (TENSOR, grad_cy, None), (TENSOR, cx), (TENSOR, cy), (TENSOR, workspace), (BOOL, has_bias)) {
  wk_tensor *i = gate(s, workspace, 0, cx);
  wk_tensor *f = gate(s, workspace, 1, cx);
  wk_tensor *g = gate(s, workspace, 2, cx);
  wk_tensor *o = gate(s, workspace, 3, cx);
  grad_hy = wk_given_or(s, grad_hy, 0);
  grad_cy = wk_given_or(s, grad_cy, 0);
  wk_tensor *grad =
      WK_MAP(s, wk_compute_dtype(cx->dtype), "grad_hy * o * (1 - tanh(cy) * tanh(cy)) + grad_cy",
             grad_hy, o, cy, grad_cy);
  wk_tensor *out = new_gates(s, cx, 4);
  WK_MAP_INTO(s, gate(s, out, 0, cx), "grad * g * i * (1 - i)", grad, g, i);
  WK_MAP_INTO(s, gate(s, out, 1, cx), "grad * cx * f * (1 - f)", grad, cx, f);
  WK_MAP_INTO(s, gate(s, out, 2, cx), "grad * i * (1 - g * g)", grad, i, g);
  WK_MAP_INTO(s, gate(s, out, 3, cx), "grad_hy * tanh(cy) * o * (1 - o)", grad_hy, cy, o);
  return (wk_triple){out, WK_MAP(s, cx->dtype, "grad * f", grad, f),
                     bias_gradient(s, out, has_bias)};
}

/* What a GRU's step keeps for its gradient. */
enum { RESET, UPDATE, NEW, STATE, HIDDEN_NEW, KEPT_COUNT };

/* The next hidden state, and what its gradient needs. */
WK_OP2(gru_cell, "_thnn_fused_gru_cell", "", (TENSOR, input_gates), (TENSOR, hidden_gates),
       (TENSOR, hx), (TENSOR, input_bias, None), (TENSOR, hidden_bias, None)) {
  check_sources(s, (sources){input_gates, hidden_gates, input_bias, hidden_bias}, hx, 3);
  wk_tensor *kept = new_gates(s, hx, KEPT_COUNT);
  wk_dtype compute = wk_compute_dtype(hx->dtype);
  wk_tensor *parts[KEPT_COUNT] = {[STATE] = hx};
  for (int i = RESET; i <= NEW; i++) {
    wk_tensor *x = gate(s, input_gates, i, hx);
    wk_tensor *a = gate(s, input_bias, i, hx);
    wk_tensor *h = gate(s, hidden_gates, i, hx);
    wk_tensor *b = gate(s, hidden_bias, i, hx);
    wk_tensor *r = parts[RESET];
    parts[i] = i == NEW ? WK_MAP(s, compute, "tanh(x + a + r * (h + b))", x, a, r, h, b)
                        : WK_MAP(s, compute, "sigmoid(x + a + h + b)", x, a, h, b);
    if (i == NEW) parts[HIDDEN_NEW] = wk_add(s, h, b, WK_ONE);
  }
  wk_cat_out(s, kept, (wk_tensors){parts, KEPT_COUNT}, 1);
  wk_tensor *z = parts[UPDATE];
  wk_tensor *n = parts[NEW];
  return (wk_pair){WK_MAP(s, hx->dtype, "n + z * (hx - n)", n, z, hx), kept};
}

/* The gradients of the two sets of gates, of the state before, and of the two biases, if any. */
WK_OP5(gru_cell_backward, "_thnn_fused_gru_cell_backward", "", (TENSOR, grad_hy),
       (TENSOR, workspace), (BOOL, has_bias)) {
  wk_tensor *grad = grad_hy;
  wk_tensor *r = gate(s, workspace, RESET, grad);
  wk_tensor *z = gate(s, workspace, UPDATE, grad);
  wk_tensor *n = gate(s, workspace, NEW, grad);
  wk_tensor *hx = gate(s, workspace, STATE, grad);
  wk_tensor *hn = gate(s, workspace, HIDDEN_NEW, grad);
  wk_tensor *of_new =
      WK_MAP(s, wk_compute_dtype(grad->dtype), "grad * (1 - z) * (1 - n * n)", grad, z, n);
  wk_tensor *of_input = new_gates(s, grad, 3);
  WK_MAP_INTO(s, gate(s, of_input, RESET, grad), "of_new * hn * r * (1 - r)", of_new, hn, r);
  WK_MAP_INTO(s, gate(s, of_input, UPDATE, grad), "grad * (hx - n) * z * (1 - z)", grad, hx, n, z);
  wk_prim_copy(s, gate(s, of_input, NEW, grad), of_new);
  wk_tensor *of_hidden = wk_prim_clone(s, of_input, grad->dtype);
  WK_MAP_INTO(s, gate(s, of_hidden, NEW, grad), "of_new * r", of_new, r);
  return (wk_tuple){of_input, of_hidden, wk_mul(s, grad, z), bias_gradient(s, of_input, has_bias),
                    bias_gradient(s, of_hidden, has_bias)};
}

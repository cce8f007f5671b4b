/* Rows times the transposes of matrices of weights, with what comes before and after. Decoding
 * spends its time here, and is bound by reading the weights. */
#pragma once

#include "prim/flat.h"
#include "prim/index.h"
#include "prim/matmul.h"
#include "prim/rows.h"

enum { WK_MAX_JOINED = 3, WK_FEW_ROWS = 16 };

/* The layouts are those of docs/quantization.md. */
typedef enum wk_encoding { WK_PLAIN_WEIGHTS, WK_INT8_WEIGHTS, WK_INT4_WEIGHTS } wk_encoding;

/* out = in @ weights^T + bias, for contiguous weights of [n, k]. The bias may be absent, and plain
 * weights have no scales. */
typedef struct wk_projection {
  int64_t n;
  wk_matrix out;
  wk_operand values, scales, bias;
  bool skips_epilogue;  /* only with heads, */
  int64_t index_stride; /* and so is this: how far each step of their index moves `out` */
} wk_projection;

/* Lets a single row take in its rotary embedding and its write to a cache. Each projection's
 * results, and so its `out` and the epilogue's inputs, are then a stack of matrices of 2 by `half`.
 * The epilogue is given each result, and the one in the same column of the other row. */
enum { WK_HALF_UNIT = 4, WK_MAX_HALF = 128 };
typedef struct wk_head_form {
  int64_t half;     /* a multiple of WK_HALF_UNIT, or 0 for no heads */
  wk_operand index; /* absent, or one int64, which is checked as in wk_index_command */
  int64_t least, size;
  wk_status fault;
  const char *op;
} wk_head_form;

/* `in` is [m, k], contiguous, and of a float dtype that computes in float32, as are the biases, the
 * results and plain weights. Rows of `in` and of values, and the norm's parameters, are whole
 * aligned packs of 16 bytes. `n` and `k` are below 2^31. */
typedef struct wk_linear_command {
  int64_t m, k;
  wk_operand in;
  wk_encoding encoding;
  int count;
  wk_projection projections[WK_MAX_JOINED];

  /* A norm of each row of `in`, as in wk_norm_command. */
  struct wk_prologue {
    bool is_present, centers;
    wk_dtype parameter_dtype;
    wk_operand weight, bias;
    wk_bits epsilon;
  } prologue;

  /* Without heads it takes all the projections, which are one, or a pair of the same size. Its
   * result goes to the first one's `out`. */
  wk_epilogue epilogue;
  wk_head_form heads;

  /* No queued work writes the weights, the scales, the biases or the norm's parameters. */
  bool is_fixed;

  /* With more than WK_FEW_ROWS there is one quantized projection, and no prologue. This work space
   * takes `slab_columns` rows of its weights at a time, decoded, for an ordinary product. */
  wk_operand slab;
  int64_t slab_columns;
  bool allows_tf32;
} wk_linear_command;

static inline bool wk_linear_is_paired(const wk_linear_command *linear) {
  return linear->count > 1 && wk_has_epilogue(&linear->epilogue) && !linear->heads.half;
}

/* The elements of `values`, and of `scales`, for each row of weights. */
int64_t wk_value_count(wk_encoding encoding, int64_t k);
int64_t wk_scale_count(wk_encoding encoding, int64_t k);

/* The two commands that compute the slab of columns from `first` on. */
void wk_linear_slab(const wk_linear_command *linear, int64_t first, wk_flat_command *decoding,
                    wk_matmul_command *product);

/* Quantized weights as tensors, whose sizes and dtypes have been checked. `k` is a multiple of
 * WK_QUANTIZED_GROUP. */
typedef struct wk_quantized {
  wk_encoding encoding;
  int64_t n, k;
  wk_tensor *values, *scales;
} wk_quantized;

/* The weights as a matrix of `dtype`. */
wk_tensor *wk_prim_dequantize(wk_scope *s, wk_quantized weights, wk_dtype dtype);

/* x @ weights^T + bias, for a matrix `x`. The bias may be NULL. */
wk_tensor *wk_prim_linear(wk_scope *s, wk_tensor *x, wk_quantized weights, wk_tensor *bias);

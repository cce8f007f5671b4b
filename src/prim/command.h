/* The primitives, as plain data. A backend runs these and knows no op.
 *
 * A command is never empty, and what it writes overlaps nothing that it reads, except that a map
 * may write an input's own elements. Scalars are in the command's compute type. */
#pragma once

#include "core/device.h"
#include "prim/arguments.h"
#include "prim/formula.h"
#include "prim/loop.h"

enum { WK_MAX_INPUTS = WK_MAX_OPERANDS - 1, WK_MAX_NODES = 12, WK_MAX_INDICES = 4 };

/* A small expression. Value i is input i, and value WK_MAX_INPUTS + j is node j. Every value is
 * held in its dtype's compute type. A node converts its operands to its own dtype's.
 * The fields are bytes, and unused ones are zero, so that equal expressions compare equal. */
typedef struct wk_expression {
  uint8_t input_count, node_count, result;
  struct wk_input {
    uint8_t source, dtype;
  } inputs[WK_MAX_INPUTS];
  struct wk_node {
    uint8_t formula, dtype, operands[3];
  } nodes[WK_MAX_NODES];
} wk_expression;

wk_dtype wk_expression_dtype(const wk_expression *expression, int value);

/* Operand 0 is the result, and operand i + 1 is input i. */
typedef struct wk_map_command {
  wk_loop loop;
  wk_expression expression;
  wk_bits constants[WK_MAX_INPUTS];
} wk_map_command;

/* How elements are combined: by an associative formula, in the compute type `dtype`. */
typedef struct wk_fold {
  wk_formula formula;
  wk_dtype dtype;
  wk_bits identity;
} wk_fold;

/* At each place of the loop, combines `length` inputs that are `step` apart.
 *
 * A reduce folds them, and divides by `divisor` unless that is 0. A select finds the first that
 * is best by the fold's formula, which is gt or lt, and holds NaN to be best of all. */
enum { WK_REDUCE_IN, WK_REDUCE_OUT, WK_REDUCE_PLACES };
typedef struct wk_reduce_command {
  wk_loop loop;
  int64_t length, step;
  wk_fold fold;
  int64_t divisor;
} wk_reduce_command;

/* `count` contiguous rows of `length` elements, in and out. */
typedef struct wk_rows {
  wk_operand out, in;
  int64_t count, length;
} wk_rows;

typedef struct wk_scan_command {
  wk_rows rows;
  wk_fold fold;
} wk_scan_command;

/* A stable sort, with NaN greatest. The result is int64: the place that each element came from. */
typedef struct wk_sort_command {
  wk_rows rows;
  bool descending;
} wk_sort_command;

typedef enum wk_softmax_form {
  WK_SOFTMAX_PLAIN,
  WK_SOFTMAX_LOG,
  WK_SOFTMAX_SAFE, /* a row of -inf gives zeros */
} wk_softmax_form;

typedef struct wk_softmax_command {
  wk_rows rows;
  wk_softmax_form form;
} wk_softmax_command;

/* Layer normalization. All but `rows` have one dtype, and `weight` and `bias` may be absent. */
typedef struct wk_norm_command {
  wk_rows rows;
  wk_operand weight, bias, mean, scale;
  wk_bits epsilon;
} wk_norm_command;

/* Moves elements between a dense operand and a table. At each place of the loop, the table's
 * offset is further moved along each axis by that axis's index, which is operand 2 + axis.
 * An index out of range moves nothing and is reported as `fault`, now or at the next wait. */
typedef enum wk_index_form { WK_GATHER, WK_SCATTER, WK_SCATTER_ADD } wk_index_form;
enum { WK_INDEX_DENSE, WK_INDEX_TABLE, WK_INDEX_FIRST };

typedef struct wk_axis {
  int64_t size, stride;
} wk_axis;

typedef struct wk_index_command {
  wk_loop loop;
  wk_index_form form;
  wk_axis axes[WK_MAX_INDICES];
  bool wraps; /* a negative index counts from the end */
  wk_status fault;
  const char *op; /* static text */
} wk_index_command;

void wk_fail_index(wk_scope *s, wk_status fault, const char *op, int64_t index, int64_t size);

/* A stack of matrices. The fields are strides. */
typedef struct wk_matrix {
  wk_operand at;
  int64_t batch, row, column;
} wk_matrix;

/* out = alpha * a @ b + beta * addend, in one dtype, with a: [m, k] and b: [k, n].
 * `out` is contiguous. `a` and `b` have a stride of 1 in rows or in columns, and the other stride
 * is at least the length of those. The addend is absent, or a row for all rows with beta = 1,
 * or a matrix in rows, which may be `out` itself. */
typedef struct wk_matmul_command {
  int64_t batch, m, n, k;
  wk_matrix out, a, b, addend;
  wk_bits alpha, beta;
} wk_matmul_command;

/* Strides over [batch, head, position, feature]. In all but a mask, features are adjacent. */
typedef struct wk_heads {
  wk_operand at;
  int64_t batch, head, position, feature;
} wk_heads;

/* out = softmax(scale * q @ k^T + mask) @ v, where `group` query heads share each key head.
 * The mask is absent, bool or float. Under `causal`, query i sees keys 0 to i. A query that sees
 * no key gives zeros. */
enum { WK_MAX_DEPTH = 1024 };
typedef struct wk_attention_command {
  int64_t batch, key_heads, group, queries, keys, depth, value_depth;
  wk_heads out, q, k, v, mask;
  wk_bits scale;
  bool causal;
} wk_attention_command;

/* A kernel of prim/kernels, run once for each of `count` items on contiguous operands. */
#define WK_FLAT_KERNELS(X) X(random) X(search)
#define WK_FLAT_ID(name) WK_FLAT_##name,
typedef enum wk_flat_kernel { WK_FLAT_KERNELS(WK_FLAT_ID) WK_FLAT_COUNT } wk_flat_kernel;

enum { WK_FLAT_OPERANDS = 4 };
typedef struct wk_flat_command {
  wk_flat_kernel kernel;
  wk_dtype dtype; /* the kernel's S: an integer or a float */
  int64_t count;
  wk_operand operands[WK_FLAT_OPERANDS];
  wk_flat_args args;
} wk_flat_command;

/* Each primitive's name and the struct that describes it. */
#define WK_PRIMITIVES(X)                                                                           \
  X(map, wk_map_command)                                                                           \
  X(reduce, wk_reduce_command)                                                                     \
  X(select, wk_reduce_command)                                                                     \
  X(scan, wk_scan_command)                                                                         \
  X(sort, wk_sort_command)                                                                         \
  X(softmax, wk_softmax_command)                                                                   \
  X(norm, wk_norm_command)                                                                         \
  X(index, wk_index_command)                                                                       \
  X(matmul, wk_matmul_command)                                                                     \
  X(attention, wk_attention_command)                                                               \
  X(flat, wk_flat_command)

#define WK_PRIMITIVE_ID(name, type) WK_PRIM_##name,
#define WK_PRIMITIVE_FIELD(name, type) type name;
typedef enum wk_primitive { WK_PRIMITIVES(WK_PRIMITIVE_ID) } wk_primitive;

struct wk_command {
  wk_primitive primitive;
  union {
    WK_PRIMITIVES(WK_PRIMITIVE_FIELD)
  };
};

static inline void wk_submit(wk_scope *s, wk_device *device, const wk_command *command) {
  if (wk_ok(s)) device->backend->submit(s, device, command);
}

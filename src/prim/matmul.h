/* Matrix products. */
#pragma once

#include "prim/map.h"

/* A stack of matrices. The fields are strides. */
typedef struct wk_matrix {
  wk_operand at;
  int64_t batch, row, column;
} wk_matrix;

static inline wk_matrix wk_matrix_from(wk_matrix matrix, int64_t batch, int64_t row,
                                       int64_t column) {
  matrix.at.offset += batch * matrix.batch + row * matrix.row + column * matrix.column;
  return matrix;
}

/* A map that products go through before they are stored. They are rounded to their dtype, and are
 * the expression's first inputs, which are WK_SOURCE_GIVEN. The result has that dtype too. */
typedef struct wk_epilogue {
  wk_expression expression;
  wk_matrix inputs[WK_MAX_INPUTS];
  wk_bits constants[WK_MAX_INPUTS];
} wk_epilogue;

static inline bool wk_has_epilogue(const wk_epilogue *epilogue) {
  return epilogue->expression.input_count > 0;
}

/* Some of a product's results. */
typedef struct wk_patch {
  int64_t batch, row, column;
  int64_t batches, rows, columns;
} wk_patch;

/* The map that fills a patch of `out`, from `products` that lie in memory and begin with it. */
void wk_epilogue_as_map(const wk_epilogue *epilogue, wk_matrix out, wk_patch patch,
                        const wk_matrix *products, wk_map_command *map);

/* out = alpha * a @ b + beta * addend, in one dtype, with a: [m, k] and b: [k, n].
 * `out` is a matrix in rows. `a` and `b` have a stride of 1 in rows or in columns, and the other
 * stride is at least the length of those. The addend is absent, or a matrix in rows, which may be
 * `out` itself, or, with beta = 1, one row for all rows or one column for all columns. */
typedef struct wk_matmul_command {
  int64_t batch, m, n, k;
  wk_matrix out, a, b, addend;
  wk_bits alpha, beta;
  bool allows_tf32;
  wk_epilogue epilogue;
} wk_matmul_command;

/* Turns an epilogue that only adds something into the addend, if that can take it. */
void wk_matmul_simplify(wk_matmul_command *matmul);

/* out = alpha * a @ b + beta * addend, on matrices or stacks of them, into a contiguous `out`.
 * The addend may be NULL, and is not read if beta is 0. */
void wk_prim_matmul(wk_scope *s, wk_tensor *out, wk_tensor *a, wk_tensor *b, wk_tensor *addend,
                    wk_scalar alpha, wk_scalar beta);

/* Matrix products. */
#pragma once

#include "prim/arguments.h"
#include "prim/loop.h"

/* A stack of matrices. The fields are strides. */
typedef struct wk_matrix {
  wk_operand at;
  int64_t batch, row, column;
} wk_matrix;

/* out = alpha * a @ b + beta * addend, in one dtype, with a: [m, k] and b: [k, n].
 * `out` is contiguous. `a` and `b` have a stride of 1 in rows or in columns, and the other stride
 * is at least the length of those. The addend is absent, or a matrix in rows, which may be `out`
 * itself, or, with beta = 1, one row for all rows or one column for all columns. */
typedef struct wk_matmul_command {
  int64_t batch, m, n, k;
  wk_matrix out, a, b, addend;
  wk_bits alpha, beta;
  bool allows_tf32;
} wk_matmul_command;

/* out = alpha * a @ b + beta * addend, on matrices or stacks of them, into a contiguous `out`.
 * The addend may be NULL, and is not read if beta is 0. */
void wk_prim_matmul(wk_scope *s, wk_tensor *out, wk_tensor *a, wk_tensor *b, wk_tensor *addend,
                    wk_scalar alpha, wk_scalar beta);

/* Matrix products. */
#include "prim/prim.h"

#include <string.h>

/* A size of 1 leaves its stride free, so those are set as a contiguous matrix would have them. */
static wk_matrix matrix_of(const wk_tensor *x) {
  int64_t rows = wk_size(x, -2);
  int64_t columns = wk_size(x, -1);
  wk_matrix matrix = {wk_operand_of(x), 0, wk_stride(x, -2), wk_stride(x, -1)};
  if (wk_size(x, -3) > 1) matrix.batch = wk_stride(x, -3);
  if (columns == 1) matrix.column = matrix.row == 1 && rows > 1 ? rows : 1;
  if (rows == 1) matrix.row = matrix.column == 1 ? columns : 1;
  return matrix;
}

static wk_matrix factor(wk_scope *s, wk_tensor *x) {
  wk_matrix matrix = matrix_of(x);
  bool by_rows = matrix.column == 1 && matrix.row >= wk_size(x, -1);
  bool by_columns = matrix.row == 1 && matrix.column >= wk_size(x, -2);
  return by_rows || by_columns ? matrix : matrix_of(wk_prim_clone(s, x, x->dtype));
}

static void scale_addend(wk_scope *s, wk_tensor *out, wk_tensor *addend, wk_scalar beta) {
  if (!addend) {
    wk_prim_copy(s, out, wk_tensor_number(s, wk_scalar_int(0)));
    return;
  }
  wk_terms terms = {0};
  int values = wk_term(&terms, addend, out->dtype);
  int factor = wk_term(&terms, wk_tensor_number(s, beta), out->dtype);
  wk_prim_map(s, out, &terms, wk_apply(s, &terms, WK_F_mul, out->dtype, values, factor, 0));
}

/* A column times a row is a map, which fuses, and needs no library. */
static void multiply_out(wk_scope *s, wk_tensor *out, wk_tensor *column, wk_tensor *row) {
  wk_terms terms = {0};
  int left = wk_term(&terms, column, out->dtype);
  int right = wk_term(&terms, row, out->dtype);
  wk_prim_map(s, out, &terms, wk_apply(s, &terms, WK_F_mul, out->dtype, left, right, 0));
}

static wk_matrix transposed(wk_matrix matrix) {
  return (wk_matrix){matrix.at, matrix.batch, matrix.column, matrix.row};
}

/* One column of results is also one row, and backends have a fast way with few rows. */
static void turn_column_into_row(wk_matmul_command *matmul) {
  wk_matrix a = matmul->a;
  matmul->a = transposed(matmul->b);
  matmul->b = transposed(a);
  matmul->addend = transposed(matmul->addend);
  matmul->n = matmul->out.row = matmul->m;
  matmul->m = 1;
}

static wk_matrix broadcast_matrix(const wk_tensor *x) {
  return (wk_matrix){wk_operand_of(x), wk_broadcast_stride(x, 3, 0), wk_broadcast_stride(x, 3, 1),
                     wk_broadcast_stride(x, 3, 2)};
}

void wk_epilogue_as_map(const wk_epilogue *epilogue, wk_matrix out, wk_patch patch,
                        const wk_matrix *products, wk_map_command *map) {
  map->expression = epilogue->expression;
  memcpy(map->constants, epilogue->constants, sizeof map->constants);
  wk_loop *loop = &map->loop;
  *loop = (wk_loop){.count = map->expression.input_count + 1,
                    .sizes = {patch.columns, patch.rows, patch.batches}};
  for (int i = -1; i < map->expression.input_count; i++) {
    wk_matrix matrix =
        wk_matrix_from(i < 0 ? out : epilogue->inputs[i], patch.batch, patch.row, patch.column);
    if (i >= 0 && map->expression.inputs[i].source == WK_SOURCE_GIVEN) {
      map->expression.inputs[i].source = WK_SOURCE_MEMORY;
      matrix = products[i];
    }
    loop->operands[i + 1] = matrix.at;
    loop->strides[i + 1][0] = matrix.column;
    loop->strides[i + 1][1] = matrix.row;
    loop->strides[i + 1][2] = matrix.batch;
  }
  loop->rank = patch.batches > 1 ? 3 : patch.rows > 1 ? 2 : 1;
  wk_loop_merge(loop);
}

/* Vendors take a bias, or a matrix in rows. */
static bool may_be_addend(wk_matrix matrix, int64_t columns, bool is_scaled) {
  bool is_bias =
      matrix.row == 0 && matrix.batch == 0 && !is_scaled && !wk_is_complex(matrix.at.dtype);
  return matrix.column == 1 && (is_bias || matrix.row >= columns);
}

void wk_matmul_simplify(wk_matmul_command *matmul) {
  const wk_expression *expression = &matmul->epilogue.expression;
  const struct wk_node *sum = expression->nodes;
  wk_matrix other = matmul->epilogue.inputs[1];
  wk_dtype dtype = matmul->out.at.dtype;
  bool only_adds = expression->input_count == 2 && expression->node_count == 1 &&
                   expression->result == WK_MAX_INPUTS && sum->formula == WK_F_add &&
                   sum->dtype == dtype && sum->operands[0] != sum->operands[1];
  if (!only_adds || matmul->addend.at.buffer || !other.at.buffer || other.at.dtype != dtype ||
      !may_be_addend(other, matmul->n, false))
    return;
  matmul->addend = other;
  matmul->beta = wk_bits_of(wk_scalar_int(1), dtype);
  matmul->epilogue = (wk_epilogue){0};
}

/* Any other addend is first spread into the result. */
static wk_matrix addend_of(wk_scope *s, wk_tensor *out, wk_tensor *addend, wk_scalar beta) {
  wk_matrix matrix = broadcast_matrix(addend);
  if (may_be_addend(matrix, wk_size(out, -1), !wk_scalar_equals(beta, 1))) return matrix;
  wk_prim_copy(s, out, addend);
  return matrix_of(out);
}

void wk_prim_matmul(wk_scope *s, wk_tensor *out, wk_tensor *a, wk_tensor *b, wk_tensor *addend,
                    wk_scalar alpha, wk_scalar beta) {
  if (!wk_ok(s) || wk_numel(out) == 0) return;
  if (wk_scalar_equals(beta, 0)) addend = NULL;
  if (wk_size(a, -1) == 0 || wk_scalar_equals(alpha, 0)) {
    scale_addend(s, out, addend, beta);
    return;
  }
  if (wk_size(a, -1) == 1 && wk_scalar_equals(alpha, 1) && !addend) {
    multiply_out(s, out, a, b);
    return;
  }
  wk_command command;
  command.primitive = WK_PRIM_matmul;
  command.matmul = (wk_matmul_command){
      .batch = wk_size(out, -3),
      .m = wk_size(out, -2),
      .n = wk_size(out, -1),
      .k = wk_size(a, -1),
      .out = {wk_operand_of(out), wk_size(out, -2) * wk_size(out, -1), wk_size(out, -1), 1},
      .a = factor(s, a),
      .b = factor(s, b),
      .alpha = wk_bits_of(alpha, out->dtype),
      .beta = wk_bits_of(beta, out->dtype),
      .allows_tf32 = wk_real_dtype(out->dtype) == WK_FLOAT32 && s->options & WK_TF32_MATMUL,
  };
  if (addend) command.matmul.addend = addend_of(s, out, addend, beta);
  if (command.matmul.n == 1) turn_column_into_row(&command.matmul);
  wk_submit(s, out->device, &command);
}

/* A library's products, on aligned copies where that is quicker. */
#include "gpu/matmul.h"

/* Tensor cores take several times as long unless every line of a matrix starts on 16 bytes. Where
 * each element goes into this many products, a copy that does is the quicker way. */
enum { LINE_ELEMENTS = 8, MANY_USES = 512 };

static bool is_worth_aligning(wk_matrix x, int64_t uses) {
  return wk_width(x.at.dtype) == 2 && uses >= MANY_USES &&
         (wk_greater(x.row, x.column) | x.batch | x.at.offset) % LINE_ELEMENTS != 0;
}

/* Work space in the order of `x`, or `x` itself if there is no room. */
static wk_matrix aligned_like(wk_scope *s, wk_gpu *gpu, wk_matrix x, wk_patch size) {
  bool in_rows = x.column == 1 && x.row >= size.columns;
  int64_t line = wk_round_up(in_rows ? size.columns : size.rows, LINE_ELEMENTS);
  int64_t each = line * (in_rows ? size.rows : size.columns);
  if (!wk_ok(s)) return x;
  wk_operand at = wk_gpu_scratch(s, gpu, x.at.dtype, size.batches * each);
  if (!at.buffer) wk_scope_clear(s);
  return at.buffer ? (wk_matrix){at, each, in_rows ? line : 1, in_rows ? 1 : line} : x;
}

static void copy_matrices(wk_scope *s, wk_gpu *gpu, wk_matrix to, wk_matrix from, wk_patch size) {
  if (to.at.buffer == from.at.buffer) return;
  int across = to.column != 1;
  wk_map_command copy = {
      .loop = {.rank = 3, .count = 2, .operands = {to.at, from.at}},
      .expression = {.input_count = 1, .inputs = {{WK_SOURCE_MEMORY, to.at.dtype}}}};
  const int64_t sizes[] = {size.columns, size.rows, size.batches};
  const int64_t strides[2][3] = {{to.column, to.row, to.batch},
                                 {from.column, from.row, from.batch}};
  for (int d = 0; d < 3; d++) {
    int source = d < 2 ? d ^ across : d;
    copy.loop.sizes[d] = sizes[source];
    copy.loop.strides[0][d] = strides[0][source];
    copy.loop.strides[1][d] = strides[1][source];
  }
  wk_gpu_map(s, gpu, &copy);
}

bool wk_gpu_library_matmul(wk_scope *s, wk_gpu *gpu, const wk_matmul_command *matmul) {
  wk_matmul_command aligned = *matmul;
  wk_matrix *own[] = {&aligned.a, &aligned.b, &aligned.out};
  const wk_matrix given[] = {matmul->a, matmul->b, matmul->out};
  const int64_t batch = matmul->batch;
  const wk_patch sizes[] = {{0, 0, 0, batch, matmul->m, matmul->k},
                            {0, 0, 0, batch, matmul->k, matmul->n},
                            {0, 0, 0, batch, matmul->m, matmul->n}};
  int64_t uses = wk_lesser(wk_lesser(matmul->m, matmul->n), matmul->k);
  for (int i = 0; i < WK_COUNT(own); i++)
    if (is_worth_aligning(given[i], uses)) *own[i] = aligned_like(s, gpu, given[i], sizes[i]);
  copy_matrices(s, gpu, aligned.a, matmul->a, sizes[0]);
  copy_matrices(s, gpu, aligned.b, matmul->b, sizes[1]);
  bool is_done = wk_ok(s) && gpu->driver->matmul(s, gpu->context, &aligned);
  if (is_done) copy_matrices(s, gpu, matmul->out, aligned.out, sizes[2]);
  for (int i = 0; i < WK_COUNT(own); i++)
    if (own[i]->at.buffer != given[i].at.buffer) wk_buffer_release(own[i]->at.buffer);
  return is_done;
}

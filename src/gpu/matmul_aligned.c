/* A library's products, on padded copies where that is quicker. Tensor cores take several times as
 * long unless every line of a matrix starts and ends on 16 bytes. */
#include "gpu/matmul.h"

/* A copy pays once each element goes into so many products. */
enum { LINE_ELEMENTS = 8, MANY_USES = 512 };

enum { M, N, K, BATCH };
enum { A, B, OUT, MATRIX_COUNT };
static const int axes[MATRIX_COUNT][2] = {{M, K}, {K, N}, {M, N}};

typedef struct extent {
  int64_t batches, rows, columns;
} extent;

static extent extent_of(const int64_t *sizes, int which) {
  return (extent){sizes[BATCH], sizes[axes[which][0]], sizes[axes[which][1]]};
}

static bool lies_in_rows(wk_matrix x, extent size) {
  return x.column == 1 && x.row >= size.columns;
}

/* With no buffer, `from` is zeros. */
static void copy(wk_scope *s, wk_gpu *gpu, wk_matrix to, wk_matrix from, extent size) {
  if (to.at.buffer == from.at.buffer || size.rows == 0 || size.columns == 0) return;
  wk_source source = from.at.buffer ? WK_SOURCE_MEMORY : WK_SOURCE_CONSTANT;
  wk_map_command map = {.loop = {.rank = 3, .count = 2, .operands = {to.at, from.at}},
                        .expression = {.input_count = 1, .inputs = {{source, to.at.dtype}}}};
  const int64_t sizes[] = {size.columns, size.rows, size.batches};
  const int64_t strides[2][3] = {{to.column, to.row, to.batch},
                                 {from.column, from.row, from.batch}};
  for (int d = 0; d < 3; d++) {
    int axis = d < 2 && to.column != 1 ? 1 - d : d;
    map.loop.sizes[d] = sizes[axis];
    map.loop.strides[0][d] = strides[0][axis];
    map.loop.strides[1][d] = strides[1][axis];
  }
  wk_gpu_map(s, gpu, &map);
}

/* Work space in the order of `x`, with zeros beyond `size`. */
static wk_matrix padded_like(wk_scope *s, wk_gpu *gpu, wk_matrix x, extent size, extent whole) {
  int64_t each = whole.rows * whole.columns;
  bool in_rows = lies_in_rows(x, size);
  wk_matrix padded = {wk_gpu_scratch(s, gpu, x.at.dtype, whole.batches * each), each,
                      in_rows ? whole.columns : 1, in_rows ? 1 : whole.rows};
  wk_matrix zeros = {{NULL}};
  copy(s, gpu, wk_matrix_from(padded, 0, size.rows, 0), zeros,
       (extent){size.batches, whole.rows - size.rows, whole.columns});
  copy(s, gpu, wk_matrix_from(padded, 0, 0, size.columns), zeros,
       (extent){size.batches, size.rows, whole.columns - size.columns});
  return padded;
}

/* False, with `s` as it was, if the library declines or there is no room. */
static bool on_copies(wk_scope *s, wk_gpu *gpu, const wk_matmul_command *matmul) {
  const wk_matrix given[] = {matmul->a, matmul->b, matmul->out};
  const int64_t sizes[] = {matmul->m, matmul->n, matmul->k, matmul->batch};
  int64_t whole[] = {matmul->m, matmul->n, matmul->k, matmul->batch};
  for (int i = 0; i < MATRIX_COUNT; i++) {
    int along = axes[i][lies_in_rows(given[i], extent_of(sizes, i))];
    whole[along] = wk_round_up(whole[along], LINE_ELEMENTS);
  }
  wk_matrix own[MATRIX_COUNT];
  for (int i = 0; i < MATRIX_COUNT; i++) {
    wk_matrix x = own[i] = given[i];
    extent size = extent_of(sizes, i);
    extent padded = extent_of(whole, i);
    int64_t starts = wk_greater(x.row, x.column) | x.at.offset | (size.batches > 1 ? x.batch : 0);
    if (starts % LINE_ELEMENTS != 0 || padded.rows > size.rows || padded.columns > size.columns)
      own[i] = padded_like(s, gpu, x, size, padded);
  }
  bool has_room = wk_ok(s);
  if (wk_scope_status(s) == WK_ERROR_MEMORY) wk_scope_clear(s);

  wk_matmul_command product = *matmul;
  product.m = whole[M];
  product.n = whole[N];
  product.k = whole[K];
  product.a = own[A];
  product.b = own[B];
  product.out = own[OUT];
  if (has_room && matmul->addend.at.buffer && own[OUT].at.buffer != given[OUT].at.buffer) {
    copy(s, gpu, own[OUT], matmul->addend, extent_of(sizes, OUT));
    product.addend = own[OUT];
  }
  for (int i = A; has_room && i <= B; i++)
    copy(s, gpu, own[i], given[i], extent_of(sizes, i));
  bool is_done = has_room && wk_ok(s) && gpu->driver->matmul(s, gpu->context, &product);
  if (is_done) copy(s, gpu, given[OUT], own[OUT], extent_of(sizes, OUT));
  for (int i = 0; i < MATRIX_COUNT; i++)
    if (own[i].at.buffer != given[i].at.buffer) wk_buffer_release(own[i].at.buffer);
  return is_done;
}

bool wk_gpu_library_matmul(wk_scope *s, wk_gpu *gpu, const wk_matmul_command *matmul) {
  int64_t uses = wk_lesser(wk_lesser(matmul->m, matmul->n), matmul->k);
  bool may_pay = wk_width(matmul->out.at.dtype) == 2 && uses >= MANY_USES;
  return (may_pay && on_copies(s, gpu, matmul)) ||
         (wk_ok(s) && gpu->driver->matmul(s, gpu->context, matmul));
}

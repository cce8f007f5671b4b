/* Matrix products through cuBLASLt. It thinks in columns, so it is asked for out^T = b^T @ a^T. */
#include "drivers/cuda/cuda.h"
#include "drivers/cuda/plans.h"

#include <stdlib.h>

enum {
  COMPUTE_FLOAT32 = 68,
  COMPUTE_FLOAT64 = 70,
  COMPUTE_TF32 = 77,
  OPERATION_TRANSPOSE_A = 3, /* and the next for B */
  OPERATION_EPILOGUE = 7,
  OPERATION_BIAS = 8,
  EPILOGUE_BIAS = 4,
  LAYOUT_BATCH_COUNT = 5,
  LAYOUT_BATCH_STRIDE = 6,
  PREFER_WORKSPACE = 1,
  PREFER_REDUCTIONS = 3,
  PREFER_ALIGNMENT_A = 5, /* and the next three for B, C and D */
  REDUCE_IN_COMPUTE_TYPE = 2,
};

enum { WORKSPACE_BYTES = 32 << 20, PLAN_COUNT = 512 };

typedef struct choice {
  uint64_t algorithm[8];
  size_t workspace_bytes;
  int reserved[6];
} choice;

#define SETTER (cu_handle, int, const void *, size_t)
#define FUNCTIONS(X)                                                                               \
  X(int, create, "cublasLtCreate", (cu_handle *))                                                  \
  X(int, create_operation, "cublasLtMatmulDescCreate", (cu_handle *, int, int))                    \
  X(int, set_operation, "cublasLtMatmulDescSetAttribute", SETTER)                                  \
  X(int, destroy_operation, "cublasLtMatmulDescDestroy", (cu_handle))                              \
  X(int, create_layout, "cublasLtMatrixLayoutCreate",                                              \
    (cu_handle *, int, int64_t, int64_t, int64_t))                                                 \
  X(int, set_layout, "cublasLtMatrixLayoutSetAttribute", SETTER)                                   \
  X(int, destroy_layout, "cublasLtMatrixLayoutDestroy", (cu_handle))                               \
  X(int, create_preference, "cublasLtMatmulPreferenceCreate", (cu_handle *))                       \
  X(int, set_preference, "cublasLtMatmulPreferenceSetAttribute", SETTER)                           \
  X(int, destroy_preference, "cublasLtMatmulPreferenceDestroy", (cu_handle))                       \
  X(int, choose, "cublasLtMatmulAlgoGetHeuristic",                                                 \
    (cu_handle, cu_handle, cu_handle, cu_handle, cu_handle, cu_handle, cu_handle, int, choice *,   \
     int *))                                                                                       \
  X(int, matmul, "cublasLtMatmul",                                                                 \
    (cu_handle, cu_handle, const void *, uintptr_t, cu_handle, uintptr_t, cu_handle, const void *, \
     uintptr_t, cu_handle, uintptr_t, cu_handle, const void *, uintptr_t, size_t, cu_handle))

static struct { FUNCTIONS(WK_FUNCTION_FIELD) } lt;
static bool found;

/* All that the choice of an algorithm depends on. The matrices are cuBLAS's A, B, C and D. */
typedef struct problem {
  int64_t dtype, batch, bias_alignment, allows_tf32;
  struct stored {
    int64_t rows, columns, line, batch, transposed, alignment;
  } matrices[4];
} problem;

typedef struct plan {
  problem problem;
  bool usable;
  cu_handle operation, layouts[4];
  choice choice;
} plan;

struct wk_cublas {
  cu_handle handle;
  uintptr_t workspace;
  plan plans[PLAN_COUNT];
};

static void load(void) {
  static const char *const symbols[] = {FUNCTIONS(WK_FUNCTION_SYMBOL)};
  void *library = wk_cuda_open_library("cublasLt", wk_cuda_driver_major());
  found = library && !wk_library_bind(library, symbols, WK_COUNT(symbols), &lt);
}

static struct wk_cublas *start(wk_context *context) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  if (found && !context->cublas) context->cublas = calloc(1, sizeof *context->cublas);
  struct wk_cublas *cublas = context->cublas;
  if (!cublas || (!cublas->handle && lt.create(&cublas->handle) != 0)) return NULL;
  if (!cublas->workspace) cublas->workspace = wk_cuda_reserve(WORKSPACE_BYTES);
  return cublas->workspace ? cublas : NULL;
}

static int type_code(wk_dtype dtype) {
  static const int codes[WK_DTYPE_COUNT] = {
      [WK_FLOAT32] = 0,   [WK_FLOAT64] = 1,    [WK_FLOAT16] = 2,
      [WK_COMPLEX64] = 4, [WK_COMPLEX128] = 5, [WK_BFLOAT16] = 14};
  return codes[dtype];
}

static uintptr_t address_of(wk_matrix matrix) {
  return wk_cuda_address(matrix.at, 0);
}

static int64_t alignment_of(wk_matrix matrix) {
  uintptr_t bits = address_of(matrix) | (uintptr_t)(matrix.batch * wk_width(matrix.at.dtype)) | 256;
  return (int64_t)(bits & -bits);
}

static struct stored describe(wk_matrix matrix, int64_t rows, int64_t columns) {
  if (matrix.column == 1 && matrix.row >= columns)
    return (struct stored){columns, rows, matrix.row, matrix.batch, false, alignment_of(matrix)};
  return (struct stored){rows, columns, matrix.column, matrix.batch, true, alignment_of(matrix)};
}

static void forget(void *old) {
  const plan *p = old;
  if (p->operation) lt.destroy_operation(p->operation);
  for (int i = 0; i < 4; i++)
    if (p->layouts[i]) lt.destroy_layout(p->layouts[i]);
}

#define SET(setter, handle, attribute, type, value)                                                \
  lt.setter(handle, attribute, &(type){(type)(value)}, sizeof(type))

static int describe_plan(plan *p, cu_handle preference, uintptr_t bias) {
  const problem *what = &p->problem;
  wk_dtype compute = wk_compute_dtype((wk_dtype)what->dtype);
  int precision = wk_real_dtype(compute) == WK_FLOAT64 ? COMPUTE_FLOAT64 : COMPUTE_FLOAT32;
  if (what->allows_tf32) precision = COMPUTE_TF32;
  if (lt.create_operation(&p->operation, precision, type_code(compute)) != 0) return 1;
  int errors = SET(set_preference, preference, PREFER_WORKSPACE, uint64_t, WORKSPACE_BYTES);
  errors |= SET(set_preference, preference, PREFER_REDUCTIONS, uint32_t, REDUCE_IN_COMPUTE_TYPE);
  if (bias) {
    errors |= SET(set_operation, p->operation, OPERATION_EPILOGUE, uint32_t, EPILOGUE_BIAS);
    errors |= SET(set_operation, p->operation, OPERATION_BIAS, uintptr_t, bias);
  }
  for (int i = 0; i < 4; i++) {
    const struct stored *m = &what->matrices[i];
    if (lt.create_layout(&p->layouts[i], type_code((wk_dtype)what->dtype), m->rows, m->columns,
                         m->line))
      return 1;
    errors |= SET(set_layout, p->layouts[i], LAYOUT_BATCH_COUNT, int32_t, what->batch);
    errors |= SET(set_layout, p->layouts[i], LAYOUT_BATCH_STRIDE, int64_t, m->batch);
    int64_t alignment =
        bias && i >= 2 ? wk_lesser(m->alignment, what->bias_alignment) : m->alignment;
    errors |= SET(set_preference, preference, PREFER_ALIGNMENT_A + i, uint32_t, alignment);
    if (i < 2)
      errors |= SET(set_operation, p->operation, OPERATION_TRANSPOSE_A + i, int32_t, m->transposed);
  }
  return errors;
}

/* A problem that cuBLASLt refuses is remembered too. */
static plan *plan_for(struct wk_cublas *cublas, const problem *what, uintptr_t bias) {
  static const wk_plan_kind kind = {PLAN_COUNT, sizeof(plan), sizeof(problem), forget};
  bool is_new = false;
  plan *p = wk_plan_find(&kind, cublas->plans, what, &is_new);
  cu_handle preference = NULL;
  if (!is_new || lt.create_preference(&preference) != 0) return p;
  int count = 0;
  p->usable = describe_plan(p, preference, bias) == 0 &&
              lt.choose(cublas->handle, p->operation, p->layouts[0], p->layouts[1], p->layouts[2],
                        p->layouts[3], preference, 1, &p->choice, &count) == 0 &&
              count > 0;
  lt.destroy_preference(preference);
  return p;
}

static bool is_within_reach(const problem *what) {
  int64_t largest = what->batch;
  for (int i = 0; i < 4; i++)
    largest = wk_greater(largest, wk_greater(what->matrices[i].columns, what->matrices[i].line));
  return largest <= INT32_MAX && !what->matrices[2].transposed;
}

bool wk_cublas_matmul(wk_scope *s, wk_context *context, const wk_matmul_command *command) {
  (void)s;
  wk_dtype dtype = command->out.at.dtype;
  wk_cuda_enter(context);
  struct wk_cublas *cublas = wk_is_integral(dtype) ? NULL : start(context);
  bool adds = command->addend.at.buffer;
  if (!cublas || (adds && command->addend.column == 0)) return false;

  uintptr_t bias = adds && command->addend.row == 0 ? address_of(command->addend) : 0;
  wk_matrix c = adds && !bias ? command->addend : command->out;
  wk_bits beta = adds && !bias ? command->beta : (wk_bits){0, 0};
  problem what = {
      dtype,
      command->batch,
      bias ? alignment_of(command->addend) : 0,
      command->allows_tf32,
      {describe(command->b, command->k, command->n), describe(command->a, command->m, command->k),
       describe(c, command->m, command->n), describe(command->out, command->m, command->n)}};
  plan *p = is_within_reach(&what) ? plan_for(cublas, &what, bias) : NULL;
  if (!p || !p->usable) return false;
  if (bias) SET(set_operation, p->operation, OPERATION_BIAS, uintptr_t, bias);
  _Alignas(16) wk_bits scalars[] = {command->alpha, beta};
  return lt.matmul(cublas->handle, p->operation, &scalars[0], address_of(command->b), p->layouts[0],
                   address_of(command->a), p->layouts[1], &scalars[1], address_of(c), p->layouts[2],
                   address_of(command->out), p->layouts[3], p->choice.algorithm, cublas->workspace,
                   WORKSPACE_BYTES, context->stream) == 0;
}

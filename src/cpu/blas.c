/* Opened rather than linked, so that a host which exports a BLAS of its own, as libtorch does,
 * cannot capture the calls, and so that building wick needs no BLAS. */
#include "cpu/blas.h"

#include "core/library.h"

#include <limits.h>

enum { ROW_MAJOR = 101, PLAIN = 111, TRANSPOSED = 112 };

#define GEMM(scalar)                                                                               \
  (int layout, int a_form, int b_form, int m, int n, int k, scalar alpha, const void *a,           \
   int a_line, const void *b, int b_line, scalar beta, void *out, int out_line)

#define FUNCTIONS(X)                                                                               \
  X(void, float32, "cblas_sgemm", GEMM(float))                                                     \
  X(void, float64, "cblas_dgemm", GEMM(double))                                                    \
  X(void, complex64, "cblas_cgemm", GEMM(const float *))                                           \
  X(void, complex128, "cblas_zgemm", GEMM(const double *))

static struct { FUNCTIONS(WK_FUNCTION_FIELD) } gemm;
static bool found;

static void load(void) {
  static const char *const names[] = {
      "libopenblas.so.0",
      "/System/Library/Frameworks/Accelerate.framework/Accelerate",
      "libcblas.so.3",
      NULL,
  };
  static const char *const symbols[] = {FUNCTIONS(WK_FUNCTION_SYMBOL)};
  void *library = wk_library_open(names);
  found = library && !wk_library_bind(library, symbols, WK_COUNT(symbols), &gemm);

  /* The threads are ours, and a second pool would compete with them. */
  void (*set_threads)(int) = NULL;
  const char *setter = "openblas_set_num_threads";
  if (found && !wk_library_bind(library, &setter, 1, (void *)&set_threads)) set_threads(1);
}

bool wk_blas_serves(wk_dtype dtype) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (wk_is_integral(dtype) || wk_cpu.is_plain) return false;
  pthread_once(&once, load);
  return found;
}

typedef struct blas_matrix {
  int form;
  int64_t line; /* 0 if the BLAS cannot take it */
} blas_matrix;

static blas_matrix describe(wk_panel panel, int64_t rows, int64_t columns) {
  if (panel.column == 1 && panel.row >= columns && panel.row <= INT_MAX)
    return (blas_matrix){PLAIN, panel.row};
  if (panel.row == 1 && panel.column >= rows && panel.column <= INT_MAX)
    return (blas_matrix){TRANSPOSED, panel.column};
  return (blas_matrix){PLAIN, 0};
}

bool wk_blas_product(const wk_product_plan *plan, void *out, int64_t out_row) {
  blas_matrix a = describe(plan->a, plan->m, plan->k);
  blas_matrix b = describe(plan->b, plan->k, plan->n);
  if (!a.line || !b.line || out_row > INT_MAX) return false;
  wk_device_took(&wk_cpu, "BLAS");
#define CALL(function, one)                                                                        \
  gemm.function(ROW_MAJOR, a.form, b.form, (int)plan->m, (int)plan->n, (int)plan->k, one,          \
                plan->a.data, (int)a.line, plan->b.data, (int)b.line, one, out, (int)out_row)
  if (plan->a.dtype == WK_FLOAT32) CALL(float32, 1);
  if (plan->a.dtype == WK_FLOAT64) CALL(float64, 1);
  if (plan->a.dtype == WK_COMPLEX64) CALL(complex64, ((const float[]){1, 0}));
  if (plan->a.dtype == WK_COMPLEX128) CALL(complex128, ((const double[]){1, 0}));
  return true;
}

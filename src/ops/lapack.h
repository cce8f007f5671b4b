/* Piles of matrices on the host, and LAPACK's routines on them, for the factorizations. Reading a
 * tensor waits for its device.
 *
 *   wk_lapack h = wk_lapack_begin(s, a);
 *   wk_pile x = wk_pile_of(&h, a);
 *   for (int64_t i = 0; wk_lapack_has(&h, i); i++)
 *     WK_LAPACK(&h, "potrf", "L", &x.rows, wk_at(x, i), &x.lead, &info);
 *   wk_tensor *factor = wk_matrices_from(&h, x);
 *   wk_lapack_end(&h); */
#pragma once

#include "ops/notation.h"

typedef struct wk_lapack {
  wk_scope *s;
  wk_device *device;
  wk_dtype dtype;
  wk_shape batch;
  void *blocks[12]; /* host memory, until the end */
  int block_count;
  void *work;
  int work_count;
} wk_lapack;

/* A matrix in columns for each place of the batch. A vector is one column. */
typedef struct wk_pile {
  char *data;
  wk_dtype dtype;
  int rows, columns;
  int lead; /* the rows, or 1 if there are none */
} wk_pile;

/* Fails unless `x` is matrices, square ones if asked, of a dtype that LAPACK has. */
bool wk_check_matrices(wk_scope *s, const wk_tensor *x, const char *name, bool are_square);

/* For the dtype, the device and the batch of `like`, which must be such matrices. */
wk_lapack wk_lapack_begin(wk_scope *s, const wk_tensor *like);
void wk_lapack_end(wk_lapack *h);

/* Whether the batch has a place `i`, and nothing has failed. */
bool wk_lapack_has(const wk_lapack *h, int64_t i);

/* Zeros; and a copy of matrices, or of vectors, that broadcast to the batch. */
wk_pile wk_pile_new(wk_lapack *h, wk_dtype dtype, int64_t rows, int64_t columns);
wk_pile wk_pile_of(wk_lapack *h, wk_tensor *matrices);
wk_pile wk_pile_of_vectors(wk_lapack *h, wk_tensor *vectors, wk_dtype dtype);

/* Zeros for one call at a time. */
void *wk_lapack_scratch(wk_lapack *h, wk_dtype dtype, int64_t count);

/* Back on the device: as matrices in columns, as vectors, or as one number for each place. */
wk_tensor *wk_matrices_from(wk_lapack *h, wk_pile x);
wk_tensor *wk_vectors_from(wk_lapack *h, wk_pile x);
wk_tensor *wk_numbers_from(wk_lapack *h, wk_pile x);

static inline void *wk_at(wk_pile x, int64_t i) {
  return x.data + i * x.rows * x.columns * wk_width(x.dtype);
}

/* Fails at the first place whose `info` is not 0, with words such as "is singular". */
void wk_check_infos(wk_lapack *h, wk_pile infos, const char *fault);

/* Fails if an element is NaN or infinite. This waits. */
void wk_check_finite(wk_scope *s, wk_tensor *x);

/* Calls a routine, named without its first letter, or as "real complex" if those differ. A NULL
 * argument is left out, and WK_WORK stands for the work space and its size. LAPACK may end the
 * process over a bad argument, so the caller must have checked them all. */
extern const char wk_work_marker;
#define WK_WORK (&wk_work_marker)
#define WK_LAPACK(h, routine, ...) wk_lapack_call(h, routine, WK_LIST_(const void *, __VA_ARGS__))
void wk_lapack_call(wk_lapack *h, const char *routine, const void *const *arguments, int count);

/* An argument that only the complex routine takes, or only the real one. */
#define WK_IF_COMPLEX(h, argument) (wk_is_complex((h)->dtype) ? (argument) : NULL)
#define WK_IF_REAL(h, argument) (wk_is_complex((h)->dtype) ? NULL : (argument))

/* The conjugate transpose of matrices. */
static inline wk_tensor *wk_adjoint_of(wk_scope *s, wk_tensor *x) {
  return wk_mT(s, wk_conj(s, x));
}

/* `b` with its batch broadcast against that of `a`. Both are matrices. */
wk_tensor *wk_with_batch_of(wk_scope *s, wk_tensor *b, wk_tensor *a);

/* The same, after checking that a @ x = b, or from the
 * right x @ a = b, has the sizes and the dtype of a system of equations. */
wk_tensor *wk_right_sides(wk_scope *s, wk_tensor *a, wk_tensor *b, bool left);

#include "ops/lapack.h"

#include "core/library.h"

#include <assert.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char wk_work_marker;

static const char *_Atomic offered;
static void *library;

void wk_lapack_offer(const char *path) {
  offered = path;
}

static void *open_if_lapack(const char *name) {
  void *found = name ? wk_library_open((const char *[]){name, NULL}) : NULL;
  void *routine = NULL;
  return found && !wk_library_bind(found, (const char *[]){"dgesdd_"}, 1, &routine) ? found : NULL;
}

static void open_library(void) {
  const char *chosen = getenv("WICK_LAPACK");
  if (chosen && *chosen) {
    library = open_if_lapack(chosen);
    return;
  }
  const char *names[] = {offered, "/System/Library/Frameworks/Accelerate.framework/Accelerate",
                         "libopenblas.so.0", "liblapack.so.3"};
  for (int i = 0; i < WK_COUNT(names) && !library; i++)
    library = open_if_lapack(names[i]);
}

/* Every argument is a pointer, and a routine ignores those beyond its own. Fortran takes the
 * lengths of its strings after them all, so the spare ones are 1. */
enum { MOST_ARGUMENTS = 20 };
#define FIVE_POINTERS const void *, const void *, const void *, const void *, const void *
#define FIVE_FROM(a, i) (a)[i], (a)[(i) + 1], (a)[(i) + 2], (a)[(i) + 3], (a)[(i) + 4]
typedef void routine_type(FIVE_POINTERS, FIVE_POINTERS, FIVE_POINTERS, FIVE_POINTERS);

static routine_type *find(wk_lapack *h, const char *names) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_library);
  if (wk_is_complex(h->dtype) && strchr(names, ' ')) names = strchr(names, ' ') + 1;
  char symbol[16];
  snprintf(symbol, sizeof symbol, "%c%.*s_", "sdcz"[h->dtype - WK_FLOAT32],
           (int)strcspn(names, " "), names);
  routine_type *routine = NULL;
  if (!library || wk_library_bind(library, (const char *[]){symbol}, 1, (void *)&routine))
    wk_fail(h->s, WK_ERROR_UNSUPPORTED,
            "found no LAPACK that has %s: install OpenBLAS, or name a library in WICK_LAPACK",
            symbol);
  return routine;
}

/* Gives whether the routine takes work space. */
static bool call(routine_type *routine, const void *const *given, int count, void *work,
                 int work_count) {
  const void *a[MOST_ARGUMENTS];
  int used = 0;
  bool takes_work = false;
  for (int i = 0; i < count; i++) {
    if (given[i]) a[used++] = given[i] == WK_WORK ? work : given[i];
    if (given[i] == WK_WORK) a[used++] = &work_count;
    takes_work |= given[i] == WK_WORK;
  }
  while (used < MOST_ARGUMENTS)
    a[used++] = (const void *)1;
  routine(FIVE_FROM(a, 0), FIVE_FROM(a, 5), FIVE_FROM(a, 10), FIVE_FROM(a, 15));
  return takes_work;
}

void wk_lapack_call(wk_lapack *h, const char *routine, const void *const *arguments, int count) {
  routine_type *found = wk_ok(h->s) ? find(h, routine) : NULL;
  wk_bits wanted = {0, 0};
  if (!found || !call(found, arguments, count, &wanted, -1)) return;
  double size =
      wk_scalar_load(&wanted, h->dtype).real * 1.001 + 1; /* a float may be rounded down */
  if (!(size < INT_MAX)) {
    wk_fail(h->s, WK_ERROR_UNSUPPORTED, "the matrices are too large for LAPACK's 32-bit sizes");
  } else if ((int)size > h->work_count) {
    free(h->work);
    h->work_count = (int)size;
    h->work = wk_host_alloc(h->s, (size_t)(h->work_count * wk_width(h->dtype)));
  }
  if (wk_ok(h->s)) call(found, arguments, count, h->work, h->work_count);
}

bool wk_check_matrices(wk_scope *s, const wk_tensor *x, const char *name, bool are_square) {
  if (x->rank < 2 || (are_square && wk_size(x, -1) != wk_size(x, -2)))
    wk_fail(s, WK_ERROR_VALUE, "`%s` must be a %smatrix or a batch of them, got sizes %s", name,
            are_square ? "square " : "", wk_show(wk_sizes(x)).text);
  if (x->dtype < WK_FLOAT32) wk_fail_dtype(s, x->dtype);
  return wk_ok(s);
}

wk_lapack wk_lapack_begin(wk_scope *s, const wk_tensor *like) {
  wk_lapack h = {s, like->device, like->dtype, wk_shape_of(like)};
  h.batch.rank = wk_check_matrices(s, like, "A", false) ? like->rank - 2 : 0;
  return h;
}

void wk_lapack_end(wk_lapack *h) {
  free(h->work);
  while (h->block_count > 0)
    free(h->blocks[--h->block_count]);
}

bool wk_lapack_has(const wk_lapack *h, int64_t i) {
  return wk_ok(h->s) && i < wk_product(wk_shape_dims(&h->batch));
}

void *wk_lapack_scratch(wk_lapack *h, wk_dtype dtype, int64_t count) {
  if (!wk_check_sizes(h->s, WK_DIMS(count))) return NULL;
  /* An expanded view takes no memory, but its copy here does. */
  size_t size_bytes = (size_t)((count + 1) * wk_width(dtype));
  size_t limit_bytes = wk_memory_bytes(wk_device_get(h->s, "cpu", 0), WK_MEMORY_LIMIT);
  if (size_bytes > limit_bytes) {
    wk_fail(h->s, WK_ERROR_MEMORY, "out of memory: LAPACK needs %zu bytes, and the limit is %zu",
            size_bytes, limit_bytes);
    return NULL;
  }
  assert(h->block_count < WK_COUNT(h->blocks));
  return h->blocks[h->block_count++] = wk_host_alloc(h->s, size_bytes);
}

static wk_shape batch_of(wk_lapack *h, wk_dims sizes) {
  wk_shape shape = h->batch;
  for (int i = 0; i < sizes.count; i++)
    wk_shape_push(h->s, &shape, sizes.values[i]);
  return shape;
}

wk_pile wk_pile_new(wk_lapack *h, wk_dtype dtype, int64_t rows, int64_t columns) {
  if ((double)wk_greater(rows, 1) * (double)wk_greater(columns, 1) > INT_MAX)
    wk_fail(h->s, WK_ERROR_UNSUPPORTED, "sizes %s are too large for LAPACK's 32-bit sizes",
            wk_show(WK_DIMS(rows, columns)).text);
  wk_shape shape = batch_of(h, WK_DIMS(columns, rows));
  if (!wk_check_sizes(h->s, wk_shape_dims(&shape))) return (wk_pile){NULL, dtype};
  return (wk_pile){wk_lapack_scratch(h, dtype, wk_product(wk_shape_dims(&shape))), dtype, (int)rows,
                   (int)columns, (int)wk_greater(rows, 1)};
}

wk_pile wk_pile_of(wk_lapack *h, wk_tensor *matrices) {
  wk_pile x = wk_pile_new(h, matrices->dtype, wk_size(matrices, -2), wk_size(matrices, -1));
  wk_shape shape = batch_of(h, WK_DIMS(x.columns, x.rows));
  wk_tensor *columns = wk_expand(h->s, wk_mT(h->s, matrices), wk_shape_dims(&shape), false);
  wk_tensor_to_host(h->s, columns, x.data, (size_t)(wk_numel(columns) * wk_width(x.dtype)));
  return x;
}

wk_pile wk_pile_of_vectors(wk_lapack *h, wk_tensor *vectors, wk_dtype dtype) {
  return wk_pile_of(h, wk_unsqueeze(h->s, wk_cast(h->s, vectors, dtype), -1));
}

static wk_tensor *upload(wk_lapack *h, wk_pile x, wk_dims sizes) {
  wk_shape shape = batch_of(h, sizes);
  return wk_tensor_from_host(h->s, h->device, x.dtype, wk_shape_dims(&shape), x.data);
}

wk_tensor *wk_matrices_from(wk_lapack *h, wk_pile x) {
  return wk_mT(h->s, upload(h, x, WK_DIMS(x.columns, x.rows)));
}

wk_tensor *wk_vectors_from(wk_lapack *h, wk_pile x) {
  return upload(h, x, WK_DIMS(x.rows));
}

wk_tensor *wk_numbers_from(wk_lapack *h, wk_pile x) {
  return upload(h, x, WK_NO_DIMS);
}

void wk_check_infos(wk_lapack *h, wk_pile infos, const char *fault) {
  for (int64_t i = 0; wk_lapack_has(h, i); i++) {
    int info = *(int *)wk_at(infos, i);
    if (info != 0)
      wk_fail(h->s, WK_ERROR_NUMERIC, "matrix %" PRId64 " %s (LAPACK's code %d)", i, fault, info);
  }
}

void wk_check_finite(wk_scope *s, wk_tensor *x) {
  if (!wk_tensor_item(s, wk_all(s, wk_isfinite(s, x), WK_NO_DIMS, false)).integer)
    wk_fail(s, WK_ERROR_NUMERIC, "the input holds non-finite values");
}

wk_tensor *wk_with_batch_of(wk_scope *s, wk_tensor *b, wk_tensor *a) {
  if (!wk_ok(s)) return wk_poison;
  wk_tensor *corners = wk_narrowed(s, wk_narrowed(s, a, a->rank - 1, 0, 1), a->rank - 2, 0, 1);
  wk_shape shape = wk_broadcast(s, WK_TENSORS(corners, b));
  return wk_expand(s, b, wk_shape_dims(&shape), false);
}

wk_tensor *wk_right_sides(wk_scope *s, wk_tensor *a, wk_tensor *b, bool left) {
  wk_check_matrices(s, a, "A", true);
  wk_check_dtype(s, b, "B", a->dtype);
  if (wk_check_matrices(s, b, "B", false) && wk_size(a, -1) != wk_size(b, left ? -2 : -1))
    wk_fail(s, WK_ERROR_VALUE, "`A` of sizes %s and `B` of %s do not make an equation %s = B",
            wk_show(wk_sizes(a)).text, wk_show(wk_sizes(b)).text, left ? "AX" : "XA");
  return wk_with_batch_of(s, b, a);
}

/* ATen's rules, which the op families share. */
#pragma once

#include "ops/row.h"
#include "prim/prim.h"

#include <inttypes.h>

/* ATen's result_type: tensors with dimensions decide, unless a 0-dim tensor is of a higher class,
 * or a number of a higher class still. NULL entries are skipped. */
wk_dtype wk_result_type(wk_scope *s, wk_tensors inputs);

/* `dtype`, or the default float for an integral one. */
wk_dtype wk_float_dtype(const wk_scope *s, wk_dtype dtype);

/* The gap between 1 and the next number, in the precision that `dtype` is computed in. */
double wk_epsilon_of(wk_dtype dtype);

/* The result type of one or two inputs, which must be a float. `b` may be NULL. */
wk_dtype wk_real_type(wk_scope *s, wk_tensor *a, wk_tensor *b);

/* The sizes that all the inputs broadcast to. NULL entries are skipped. */
wk_shape wk_broadcast(wk_scope *s, wk_tensors inputs);

/* A dimension counted from the front. As in ATen, a 0-dim tensor has dimension 0. Gives 0 after a
 * failure. The second gives a bit for each of a list; an empty list means all. In the third only
 * None does. */
int wk_wrap_dim(wk_scope *s, int64_t dim, int rank);
unsigned wk_wrap_dims(wk_scope *s, wk_dims dims, int rank);
unsigned wk_wrap_listed_dims(wk_scope *s, wk_dims dims, int rank);

/* `sizes` for `numel` elements, with the one -1, if any, worked out. */
wk_shape wk_infer_shape(wk_scope *s, wk_dims sizes, int64_t numel);

/* Entry `i` of a list that has one or `count`, from `least` to 2^31 - 1. Gives `least` after a
 * failure. */
int64_t wk_entry(wk_scope *s, wk_dims list, const char *name, int i, int count, int64_t least);

/* Checks. Each returns wk_ok(s). */
bool wk_check_rank(wk_scope *s, const wk_tensor *x, const char *name, int rank);
bool wk_check_dtype(wk_scope *s, const wk_tensor *x, const char *name, wk_dtype dtype);
bool wk_check_float(wk_scope *s, const wk_tensor *x);
bool wk_check_inexact(wk_scope *s, const wk_tensor *x); /* a float or a complex number */
bool wk_check_has_sizes(wk_scope *s, const wk_tensor *x, const char *name, wk_dims sizes);
bool wk_check_flags(wk_scope *s, wk_dims output_mask, int count);
bool wk_check_expands(wk_scope *s, const wk_tensor *x, const char *name, wk_dims sizes);
bool wk_check_fits(wk_scope *s, wk_scalar value, wk_dtype dtype);
bool wk_check_distinct(wk_scope *s, const wk_tensor *written); /* no element stands twice */
bool wk_check_apart(wk_scope *s, const wk_tensor *written, const wk_tensor *read);

/* For an op that only moves elements: the tensor that its caller named for the result, if any, has
 * `dtype`, and shares no element with itself or the inputs. That also holds once it is resized to
 * `count` elements, unless that is 0. */
bool wk_check_out(wk_scope *s, wk_dtype dtype, int64_t count, wk_tensors inputs);

/* `x` in memory on `device`, copied there if it is a constant or elsewhere. */
wk_tensor *wk_place(wk_scope *s, wk_tensor *x, wk_device *device);

/* `x` in `dtype`, itself if it already is. */
wk_tensor *wk_cast(wk_scope *s, wk_tensor *x, wk_dtype dtype);

/* New tensors whose dimensions lie in memory as the inputs' do, as those of `like` do, or as a
 * memory format says. */
wk_tensor *wk_new_ordered_by(wk_scope *s, wk_tensors inputs, wk_device *device, wk_dtype dtype,
                             wk_dims sizes);
wk_tensor *wk_new_like(wk_scope *s, wk_tensor *like, wk_device *device, wk_dtype dtype);
wk_tensor *wk_new_in_format(wk_scope *s, wk_device *device, wk_dtype dtype, wk_dims sizes,
                            wk_format format);

/* `x` with the size of `dim` changed, and moved on by `start` steps there. Nothing is checked. */
wk_tensor *wk_narrowed(wk_scope *s, wk_tensor *x, int dim, int64_t start, int64_t size);

/* Gives a term's values as the running op's result: in the tensor that its caller named if that
 * fits, else in a new one with ATen's strides. */
wk_tensor *wk_map_result(wk_scope *s, wk_terms *terms, int result);

/* The same in `dtype`, and in `target` if that is not NULL and fits. */
wk_tensor *wk_map_toward(wk_scope *s, wk_tensor *target, wk_dtype dtype, wk_terms *terms,
                         int result);

/* One formula of its inputs, promoted by its rule, as the running op's result. */
wk_tensor *wk_pointwise(wk_scope *s, wk_formula formula, wk_tensors inputs);

/* wk_clamp(), as the running op's result. */
wk_tensor *wk_clamp_between(wk_scope *s, wk_tensor *self, wk_tensor *min, wk_tensor *max);

/* For an op that changes some elements of `self`: `self` when it runs in place, else a copy
 * that is contiguous or preserves its strides. */
wk_tensor *wk_result_from(wk_scope *s, wk_tensor *self, wk_format format);

/* `x`, or a copy of it if writing `written` could change it. */
wk_tensor *wk_apart_from(wk_scope *s, wk_tensor *x, const wk_tensor *written);

/* For each of `values`, the first place in its row of `sorted` that holds no less, or else the
 * last. The values are shared evenly among the rows, which are not empty. */
wk_tensor *wk_search_rows(wk_scope *s, wk_tensor *sorted, wk_tensor *values);

/* The coordinates that a vector of row-major places in `sizes` stands for, as int64 [dimensions,
 * places]. They are worked out in `dtype`, of which int32 divides faster. */
wk_tensor *wk_coordinates_of(wk_scope *s, wk_tensor *places, wk_dims sizes, wk_dtype dtype);

/* 0 to `count` less 1 along the first of `rank` dimensions, for a map to read. */
wk_tensor *wk_counting_along(wk_scope *s, int64_t count, int rank);

/* The sizes of one element in `rank` dimensions. */
static inline wk_dims wk_unit_sizes(int rank) {
  return (wk_dims){wk_poison->sizes, rank};
}

static inline wk_tensor *wk_int(wk_scope *s, int64_t value) {
  return wk_tensor_number(s, wk_scalar_int(value));
}

static inline wk_tensor *wk_float(wk_scope *s, double value) {
  return wk_tensor_number(s, wk_scalar_float(value));
}

/* `x`, or the number `absent` if that is NULL. */
static inline wk_tensor *wk_given_or(wk_scope *s, wk_tensor *x, int64_t absent) {
  return x ? x : wk_int(s, absent);
}

/* 0 to `count` less 1, as a vector in memory. */
static inline wk_tensor *wk_counted(wk_scope *s, int64_t count, wk_dtype dtype, wk_device *device) {
  return wk_arange(s, wk_scalar_int(0), wk_scalar_int(count), wk_scalar_int(1), dtype, device);
}

#define WK_ONE wk_scalar_int(1)
#define WK_FAILED_PAIR ((wk_pair){wk_poison, wk_poison})
#define WK_FAILED_TRIPLE ((wk_triple){wk_poison, wk_poison, wk_poison})
#define WK_FAILED_TUPLE ((wk_tuple){wk_poison, wk_poison, wk_poison, wk_poison, wk_poison})

/* Reductions over any set of dimensions, as reductions along one evenly spaced run. */
#include "prim/prim.h"

#include <math.h>

wk_scalar wk_fold_identity(wk_formula formula, wk_dtype dtype) {
  if (formula == WK_F_logaddexp) return wk_scalar_float(-INFINITY);
  if (formula != WK_F_maximum && formula != WK_F_minimum)
    return wk_scalar_int(formula == WK_F_mul || formula == WK_F_logical_and);
  bool lowest = formula == WK_F_maximum;
  if (wk_is_float(dtype)) return wk_scalar_float(lowest ? -INFINITY : INFINITY);
  if (dtype == WK_INT64) return wk_scalar_int(lowest ? INT64_MIN : INT64_MAX);
  return wk_scalar_float(lowest ? wk_dtypes[dtype].lowest : wk_dtypes[dtype].highest);
}

wk_fold wk_fold_of(wk_formula formula, wk_dtype dtype) {
  wk_dtype compute = wk_compute_dtype(dtype);
  return (wk_fold){formula, compute, wk_bits_of(wk_fold_identity(formula, compute), compute)};
}

wk_reduce_command wk_reduce_of_partials(const wk_reduce_command *reduce, wk_operand partials,
                                        int64_t count) {
  wk_reduce_command rest = *reduce;
  rest.length = count;
  rest.step = 1;
  rest.measure = WK_MEASURE_VALUE;
  wk_loop_set_dense(&rest.loop, WK_REDUCE_IN, partials, count);
  return rest;
}

/* Reduces one run that starts at each element of `starts`. A mean is of `count` elements. */
static void reduce_run(wk_scope *s, wk_tensor *out, wk_tensor *starts, wk_axis run,
                       wk_reduction how, int64_t count) {
  wk_command command;
  command.primitive = WK_PRIM_reduce;
  wk_reduce_command *reduce = &command.reduce;
  wk_tensor *operands[] = {starts, out, how.centers};
  wk_loop_init(&reduce->loop, wk_sizes(out), (wk_tensors){operands, how.centers ? 3 : 2});
  reduce->length = run.size;
  reduce->step = run.stride;
  reduce->fold = how.fold;
  reduce->measure = how.measure;
  reduce->divisor = how.takes_mean ? count : 0;
  reduce->takes_root = how.takes_root;
  wk_submit(s, out->device, &command);
}

/* Reduces the longest of several runs. The others become the last dimensions of the result. */
static wk_tensor *reduce_longest(wk_scope *s, wk_tensor *starts, const wk_loop *runs,
                                 wk_reduction how) {
  int longest = 0;
  for (int d = 1; d < runs->rank; d++)
    if (runs->sizes[d] > runs->sizes[longest]) longest = d;

  wk_shape shape = wk_shape_of(starts);
  int64_t strides[WK_MAX_RANK];
  int64_t center_strides[WK_MAX_RANK] = {0};
  for (int d = 0; d < starts->rank; d++) {
    strides[d] = starts->strides[d];
    if (how.centers) center_strides[d] = how.centers->strides[d];
  }
  for (int d = runs->rank - 1; d >= 0; d--) {
    if (d == longest) continue;
    strides[shape.rank] = runs->strides[0][d];
    shape.sizes[shape.rank++] = runs->sizes[d];
  }
  wk_dims sizes = wk_shape_dims(&shape);
  wk_tensor *partial = wk_new(s, starts->device, how.fold.dtype, sizes);
  if (how.centers)
    how.centers = wk_restride(s, how.centers, how.centers->offset, sizes, center_strides);
  how.takes_mean = how.takes_root = false;
  reduce_run(s, partial, wk_restride(s, starts, starts->offset, sizes, strides),
             (wk_axis){runs->sizes[longest], runs->strides[0][longest]}, how, 0);
  return partial;
}

void wk_prim_measure(wk_scope *s, wk_tensor *out, wk_tensor *x, unsigned dims, wk_reduction how) {
  if (!wk_formula_check(s, how.fold.formula, how.fold.dtype) || wk_numel(out) == 0) return;
  if (wk_numel(x) == 0) {
    wk_scalar nothing = wk_scalar_complex(NAN, wk_is_complex(out->dtype) ? NAN : 0);
    if (!how.takes_mean) nothing = wk_scalar_load(&how.fold.identity, how.fold.dtype);
    wk_prim_copy(s, out, wk_tensor_number(s, nothing));
    return;
  }
  wk_tensor *folded = wk_only_dims(s, x, dims);
  wk_tensor *starts = wk_only_dims(s, x, ~dims);
  out = wk_only_dims(s, out, ~dims);
  if (how.centers) how.centers = wk_only_dims(s, how.centers, ~dims);
  if (!wk_ok(s)) return;

  wk_loop runs;
  wk_loop_init(&runs, wk_sizes(folded), WK_TENSORS(folded));
  wk_axis run = {runs.sizes[0], runs.strides[0][0]};
  if (runs.rank > 1) {
    wk_tensor *partial = reduce_longest(s, starts, &runs, how);
    run = (wk_axis){wk_numel(partial) / wk_numel(out), 1};
    starts = wk_only_dims(s, partial, (1U << out->rank) - 1);
    how.measure = WK_MEASURE_VALUE;
    how.centers = NULL;
  }
  reduce_run(s, out, starts, run, how, wk_numel(folded));
}

void wk_prim_reduce(wk_scope *s, wk_tensor *out, wk_tensor *x, unsigned dims, wk_fold fold,
                    bool mean) {
  wk_prim_measure(s, out, x, dims, (wk_reduction){fold, .takes_mean = mean});
}

void wk_prim_select(wk_scope *s, wk_pair out, wk_tensor *x, int dim, wk_formula better) {
  if (!wk_formula_check(s, better, x->dtype) || wk_numel(out.first) == 0) return;
  wk_command command;
  command.primitive = WK_PRIM_select;
  wk_reduce_command *select = &command.select;
  wk_loop_init(&select->loop, wk_sizes(out.first), WK_TENSORS(x, out.first, out.second));
  select->length = wk_size(x, dim);
  select->step = wk_stride(x, dim);
  select->fold = (wk_fold){better, wk_compute_dtype(x->dtype), {0, 0}};
  select->measure = WK_MEASURE_VALUE;
  select->divisor = 0;
  select->takes_root = false;
  wk_submit(s, x->device, &command);
}

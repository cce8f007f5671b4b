/* The op table as data, for front doors that meet ops by their ATen names.
 *
 * A row may serve several overloads. Bind an overload's arguments to the row's by name, and give
 * the rest their defaults. */
#ifndef WICK_CALL_H
#define WICK_CALL_H

#include <wick/types.h>

enum { WK_MAX_ARGUMENTS = 20, WK_MAX_RESULTS = 5 };

typedef enum wk_kind {
  WK_KIND_TENSOR,  /* where an overload has a Scalar instead, pass wk_tensor_number() */
  WK_KIND_TENSORS, /* Tensor[] */
  WK_KIND_INDICES, /* Tensor?[]: `tensors`, in which NULL stands for a whole dimension */
  WK_KIND_SCALAR,  /* Scalar, and also int?, float? and bool? */
  WK_KIND_INT,
  WK_KIND_FLOAT,
  WK_KIND_BOOL,
  WK_KIND_DIMS, /* int[] and bool[], and also a dimension that other overloads give as a list */
  WK_KIND_DTYPE,
  WK_KIND_DEVICE,
  WK_KIND_FORMAT,
  WK_KIND_STRING,
  WK_KIND_GENERATOR,
  WK_KIND_SCALARS, /* float[] */
} wk_kind;

typedef union wk_value {
  wk_scalar scalar;
  wk_scalars scalars;
  wk_tensor *tensor;
  wk_tensors tensors;
  int64_t integer;
  double real;
  bool boolean;
  wk_dims dims;
  wk_dtype dtype;
  wk_device *device;
  wk_format format;
  const char *string;
  wk_generator *generator;
} wk_value;

typedef enum wk_form {
  WK_FORM_FUNCTIONAL, /* add.Tensor */
  WK_FORM_IN_PLACE,   /* add_.Tensor: writes its first argument */
  WK_FORM_OUT,        /* add.out: writes the tensors given as `outs` */
} wk_form;

/* One ATen overload. Ops live as long as the process. */
typedef struct wk_op wk_op;

/* The Nth op in order of name, or the one named as in "add.Tensor". NULL if there is none. */
WK_API const wk_op *wk_op_at(int index);
WK_API const wk_op *wk_op_find(const char *name);

/* What the row says. `op` must not be NULL, and the texts live as long as the process. */
WK_API const char *wk_op_name(const wk_op *op);
WK_API const char *wk_op_function(const wk_op *op); /* its row's typed function, as in "wk_add" */
WK_API wk_form wk_op_form(const wk_op *op);
WK_API bool wk_op_takes_sparse(const wk_op *op);
WK_API int wk_op_result_count(const wk_op *op);
WK_API int wk_op_argument_count(const wk_op *op);

/* Whether PyTorch computes it from other ops, so that a front door that has PyTorch may leave it
 * out. Such an op may also lack the last of PyTorch's results, which only its own backward reads.
 */
WK_API bool wk_op_is_derived(const wk_op *op);

/* `index` must be below the argument count. A default comes as the row spells it, NULL if the
 * argument has none, and is stored in `value` unless that is NULL. */
WK_API const char *wk_op_argument_name(const wk_op *op, int index);
WK_API wk_kind wk_op_argument_kind(const wk_op *op, int index);
WK_API const char *wk_op_argument_default(const wk_op *op, int index, wk_value *value);

/* The index of the argument that some version of PyTorch calls `name`, or -1. */
WK_API int wk_op_find_argument(const wk_op *op, const char *name);

/* Runs `op` on all of its row's arguments, and fills `results`, which belong to `s`. Where an
 * op says so, a later result that was not asked for is NULL.
 *
 * `outs` has one tensor for each result of an out= form, and is NULL otherwise. A tensor cannot
 * change its shape, so an out of the wrong shape is left alone and the result is a new tensor of
 * its dtype: resizing is for the caller. */
WK_API void wk_op_call(wk_scope *s, const wk_op *op, const wk_value *arguments,
                       wk_tensor *const *outs, wk_tensor **results);

/* `count` calls of an op that is no out= form, whose arguments, and results, lie one call's after
 * another's. The outcome is that of making them in order, but elementwise ops, copies and norms of
 * whole tensors take few launches. After a failure, any of the calls may have been left out. */
WK_API void wk_op_call_each(wk_scope *s, const wk_op *op, int count, const wk_value *arguments,
                            wk_tensor **results);

#endif

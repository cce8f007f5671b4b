/* A call of the op table that is put together argument by argument, by ATen's names. */
#pragma once

#include "shim.h"

enum { WK_SHIM_MOST_FLAGS = 4 };

typedef struct wk_binding {
  wk_shim_call call;
  const wk_op *op;
  wk_value values[WK_MAX_ARGUMENTS];
  wk_tensor *out;
  AtenTensorHandle *results[WK_MAX_RESULTS];
  int result_count;

  /* What the values point to. */
  int64_t integers[WK_MAX_ARGUMENTS][WK_SHIM_MOST_FLAGS];
  wk_tensor **list;
  wk_scalar *reals;
} wk_binding;

/* An argument that is not bound, or is None, has its default. */
void wk_binding_begin(wk_binding *b, const char *overload);
AOTITorchError wk_binding_end(wk_binding *b);

void wk_bind(wk_binding *b, const char *name, wk_value value);
void wk_bind_tensor(wk_binding *b, const char *name, wk_tensor *x);
void wk_bind_number(wk_binding *b, const char *name, wk_scalar number);
void wk_bind_reals(wk_binding *b, const char *name, const double *values, int64_t count);
void wk_bind_flags(wk_binding *b, const char *name, const int32_t *flags, int64_t count);

/* One list to a call. Either `handles` or `optionals` is given. */
void wk_bind_list(wk_binding *b, const char *name, const AtenTensorHandle *handles,
                  const AtenTensorHandle **optionals, int64_t count);

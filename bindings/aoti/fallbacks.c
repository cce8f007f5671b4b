/* The ops that a model leaves to its runtime, as calls of the op table. */
#include "binding.h"
#include "ops/row.h"

#include <math.h>

/* For each kind of argument: its parameters, and how it is bound. */
#define TAKE_TENSOR(x) AtenTensorHandle x
#define BIND_TENSOR(x) wk_bind_tensor(&b, #x, wk_shim_tensor(b.call.s, x))
#define TAKE_MAYBE_TENSOR(x) AtenTensorHandle *x
#define BIND_MAYBE_TENSOR(x) wk_bind_tensor(&b, #x, wk_shim_optional(x))
#define TAKE_TENSORS(x) const AtenTensorHandle *x, int64_t x##_count
#define BIND_TENSORS(x) wk_bind_list(&b, #x, x, NULL, x##_count)
#define TAKE_INDICES(x) const AtenTensorHandle **x, int64_t x##_count
#define BIND_INDICES(x) wk_bind_list(&b, #x, NULL, x, x##_count)
#define TAKE_OUT(x) AtenTensorHandle x
#define BIND_OUT(x) b.out = wk_shim_tensor(b.call.s, x)
#define TAKE_RESULT(x) AtenTensorHandle *x
#define BIND_RESULT(x) b.results[b.result_count++] = x

#define TAKE_INT(x) int64_t x
#define BIND_INT(x) wk_bind_number(&b, #x, wk_scalar_int(x))
#define TAKE_BOOL(x) int32_t x
#define BIND_BOOL(x) wk_bind_number(&b, #x, wk_scalar_bool(x))
#define TAKE_FLOAT(x) double x
#define BIND_FLOAT(x) wk_bind_number(&b, #x, wk_scalar_float(x))
#define TAKE_FACTOR(x) double x
#define BIND_FACTOR(x) wk_bind_number(&b, #x, whole_if_possible(x))
#define TAKE_MAYBE_INT(x) int64_t *x
#define BIND_MAYBE_INT(x) (x ? wk_bind_number(&b, #x, wk_scalar_int(*x)) : (void)0)
#define TAKE_MAYBE_BOOL(x) int32_t *x
#define BIND_MAYBE_BOOL(x) (x ? wk_bind_number(&b, #x, wk_scalar_bool(*x)) : (void)0)
#define TAKE_MAYBE_FLOAT(x) double *x
#define BIND_MAYBE_FLOAT(x) (x ? wk_bind_number(&b, #x, wk_scalar_float(*x)) : (void)0)

#define BIND_AS(x, field, value) wk_bind(&b, #x, (wk_value){.field = value})
#define TAKE_DIMS(x) const int64_t *x, int64_t x##_count
#define BIND_DIMS(x) BIND_AS(x, dims, wk_shim_dims(x, x##_count))
#define TAKE_MAYBE_DIMS(x) const int64_t **x, int64_t x##_count
#define BIND_MAYBE_DIMS(x) (x ? BIND_AS(x, dims, wk_shim_dims(*x, x##_count)) : (void)0)
#define TAKE_BOOLS(x) const int32_t *x, int64_t x##_count
#define BIND_BOOLS(x) wk_bind_flags(&b, #x, x, x##_count)
#define TAKE_MAYBE_FLOATS(x) const double **x, int64_t x##_count
#define BIND_MAYBE_FLOATS(x) (x ? wk_bind_reals(&b, #x, *x, x##_count) : (void)0)
#define TAKE_STRING(x) const char *x
#define BIND_STRING(x) BIND_AS(x, string, x)
#define TAKE_MAYBE_STRING(x) const char **x
#define BIND_MAYBE_STRING(x) (x ? BIND_AS(x, string, *x) : (void)0)
#define TAKE_DTYPE(x) int32_t x
#define BIND_DTYPE(x) BIND_AS(x, dtype, wk_shim_dtype(b.call.s, x))
#define TAKE_MAYBE_DTYPE(x) int32_t *x
#define BIND_MAYBE_DTYPE(x) (x ? BIND_AS(x, dtype, wk_shim_dtype(b.call.s, *x)) : (void)0)
#define TAKE_FORMAT(x) int32_t *x
#define BIND_FORMAT(x) (x ? BIND_AS(x, format, wk_shim_format(b.call.s, *x)) : (void)0)
#define TAKE_DEVICE(x) int32_t *x, int32_t x##_index
#define BIND_DEVICE(x) (x ? BIND_AS(x, device, wk_shim_device(b.call.s, *x, x##_index)) : (void)0)
#define TAKE_IGNORED(x) int32_t *x
#define BIND_IGNORED(x) (void)x
#define TAKE_GENERATOR(x) AtenGeneratorHandle *x /* nothing here can make one */
#define BIND_GENERATOR(x) (void)x

/* Every scalar comes as a double, and integer tensors take only an integer as a factor. */
static wk_scalar whole_if_possible(double x) {
  return x == trunc(x) && fabs(x) < 0x1p53 ? wk_scalar_int((int64_t)x) : wk_scalar_float(x);
}

#define TAKE(place, kind, name, ...) TAKE_##kind(name)
#define BIND(place, kind, name, ...) BIND_##kind(name)
#define FUNCTION(name, overload, ...)                                                              \
  SHIM(AOTITorchError, name)(WK_EACH(TAKE, __VA_ARGS__)) {                                         \
    wk_binding b;                                                                                  \
    wk_binding_begin(&b, overload);                                                                \
    WK_EACH(BIND, __VA_ARGS__);                                                                    \
    return wk_binding_end(&b);                                                                     \
  }
#define FALLBACK(name, ...)                                                                        \
  FUNCTION(cpu_##name, __VA_ARGS__)                                                                \
  FUNCTION(cuda_##name, __VA_ARGS__) FUNCTION(mps_##name, __VA_ARGS__)

#include "fallbacks.def"

/* Unlike the rest, its absent indices are NULL handles. */
SHIM(AOTITorchError, index_put_out)
(AtenTensorHandle out, AtenTensorHandle self, const AtenTensorHandle *indices,
 uint32_t indices_count, AtenTensorHandle values, bool accumulate) {
  wk_binding b;
  wk_binding_begin(&b, "index_put_");
  wk_tensor *target = wk_shim_tensor(b.call.s, out);
  wk_bind_tensor(&b, "self", wk_copy_(b.call.s, target, wk_shim_tensor(b.call.s, self), false));
  BIND_TENSORS(indices), BIND_TENSOR(values), BIND_BOOL(accumulate);
  return wk_binding_end(&b);
}

/* A model with random ops draws its seeds with this. */
#define RANDINT_OUT(device)                                                                        \
  SHIM(AOTITorchError, device##_randint_low_out)                                                   \
  (AtenTensorHandle out, int64_t low, int64_t high, const int64_t *size, int64_t size_count) {     \
    wk_shim_call call = wk_shim_begin();                                                           \
    wk_tensor *x = wk_view(call.s, wk_shim_tensor(call.s, out), wk_shim_dims(size, size_count));   \
    wk_random_(call.s, x, low, wk_scalar_int(high), NULL);                                         \
    return wk_shim_end(call);                                                                      \
  }
RANDINT_OUT(cpu)
RANDINT_OUT(cuda)
RANDINT_OUT(mps)

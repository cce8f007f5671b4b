/* Rows of the op table. A row is the head of the function that computes the op:
 *
 *   WK_OP(logsumexp, "logsumexp", "logsumexp.out", (TENSOR, self), (DIMS, dim),
 *         (BOOL, keepdim, False)) {
 *     ...uses s, self, dim and keepdim, and returns a tensor...
 *   }
 *
 * It gives a C name, the ATen overloads that it serves, their out= forms, and its arguments as
 * (kind, ATen's name) or (kind, ATen's name, default). ATen's `s` is spelled `s_`, since `s` is the
 * scope. An overload whose name ends in an underscore writes its result into its first argument.
 * The comment above a row goes into <wick/ops.h>, which the build makes from the rows, as it does
 * the list of them.
 *
 * A ~ marks an overload that PyTorch itself derives from others, so that only graphs name it.
 * synonyms.def has more of those.
 *
 *   WK_OP       one result; defines wk_<name> and wk_<name>_out
 *   WK_OP2      a wk_pair of results, WK_OP3 a wk_triple, and WK_OP4 and WK_OP5 a wk_tuple; without
 *               out= forms, any may be NULL
 *   WK_VIEW     may give its first argument or a view of it, as no other row does unasked. It has
 *               no out= forms. An overload that ends in _copy gives a contiguous copy of the view,
 *               and one that ends in an underscore gives the view, since handles never change
 *   WK_MUTATOR  changes its first argument and returns that, and has none either
 *   WK_UPDATE   changes tensors in its lists and has no result. No program can run it
 *
 * A body runs only in a scope that has not failed, inside a frame of its own, with its tensors on
 * one device.
 *
 * A row serves dense tensors, except that a SPARSE argument must be sparse. WK_SPARSE(name,
 * arguments) gives a row with one result a second body, which runs when any other of its tensors is
 * sparse. A row whose only tensor is its first argument, and an OPERAND, is taken to be
 * elementwise: it has such a body already, which serves it if it maps 0 to 0. */
#pragma once

#include "core/tensor.h"

#include <wick/wick.h>

/* What the caller's tensor may be. */
typedef enum wk_demand {
  WK_DEMAND_MEMORY,  /* TENSOR: a constant is put in memory first */
  WK_DEMAND_OPERAND, /* OPERAND: a constant stays one */
  WK_DEMAND_SPARSE,  /* SPARSE: nothing else will do */
  WK_DEMAND_NOTHING, /* SOURCE and INDICES: it may also be on another device */
} wk_demand;

typedef struct wk_argument {
  const char *name;
  wk_kind kind;
  wk_demand demand;
  const char *fallback; /* the default as ATen spells it, or "" */
} wk_argument;

/* What a row may do with its first argument. */
typedef enum wk_effect { WK_READS, WK_ALIASES, WK_MUTATES, WK_UPDATES } wk_effect;

typedef struct wk_row {
  const char *function;
  const char *overloads, *outs;
  void (*body)(wk_scope *s, const wk_value *values, wk_tensor **results);
  int result_count;
  wk_effect effect;
  int argument_count;
  wk_argument arguments[WK_MAX_ARGUMENTS];
} wk_row;

/* Runs a row. `outs` is NULL or has a tensor for each result. One of the wrong shape is an error,
 * unless the caller says that it can resize. */
void wk_row_call(wk_scope *s, const wk_row *row, const wk_value *values, wk_tensor *const *outs,
                 bool can_resize, wk_tensor **results);

const wk_row *wk_op_row(const wk_op *op);

/* What an argument is when it is left out. It must have a default. */
wk_value wk_default_of(const wk_argument *argument);

/* Whether the op changes the elements of its first argument. */
bool wk_op_writes(const wk_op *op);

/* Whether the op's result may share the memory of its first argument. */
bool wk_op_may_alias(const wk_op *op);

/* A row's second body, or NULL. */
typedef wk_tensor *wk_sparse_body(wk_scope *s, const wk_row *row, const wk_value *values);
wk_sparse_body *wk_sparse_body_of(const wk_row *row);

/* For each kind of argument: its C type, its field of wk_value, its wk_kind and its wk_demand. */
#define WK_AS_TENSOR(pick) pick(wk_tensor *, tensor, TENSOR, MEMORY)
#define WK_AS_OPERAND(pick) pick(wk_tensor *, tensor, TENSOR, OPERAND)
#define WK_AS_SPARSE(pick) pick(wk_tensor *, tensor, TENSOR, SPARSE)
#define WK_AS_SOURCE(pick) pick(wk_tensor *, tensor, TENSOR, NOTHING)
#define WK_AS_TENSORS(pick) pick(wk_tensors, tensors, TENSORS, MEMORY)
#define WK_AS_INDICES(pick) pick(wk_tensors, tensors, INDICES, NOTHING)
#define WK_AS_SCALAR(pick) pick(wk_scalar, scalar, SCALAR, NOTHING)
#define WK_AS_SCALARS(pick) pick(wk_scalars, scalars, SCALARS, NOTHING)
#define WK_AS_INT(pick) pick(int64_t, integer, INT, NOTHING)
#define WK_AS_FLOAT(pick) pick(double, real, FLOAT, NOTHING)
#define WK_AS_BOOL(pick) pick(bool, boolean, BOOL, NOTHING)
#define WK_AS_DIMS(pick) pick(wk_dims, dims, DIMS, NOTHING)
#define WK_AS_DTYPE(pick) pick(wk_dtype, dtype, DTYPE, NOTHING)
#define WK_AS_DEVICE(pick) pick(wk_device *, device, DEVICE, NOTHING)
#define WK_AS_FORMAT(pick) pick(wk_format, format, FORMAT, NOTHING)
#define WK_AS_STRING(pick) pick(const char *, string, STRING, NOTHING)
#define WK_AS_GENERATOR(pick) pick(wk_generator *, generator, GENERATOR, NOTHING)
#define WK_PICK_TYPE(type, field, kind, demand) type
#define WK_PICK_FIELD(type, field, kind, demand) field
#define WK_PICK_TRAITS(type, field, kind, demand) WK_KIND_##kind, WK_DEMAND_##demand

/* WK_EACH(M, arguments) is M(place, kind, name, default, ...) for each, with commas between. */
#define WK_EACH(M, ...)                                                                            \
  WK_PICK_21ST(__VA_ARGS__, WK_EACH20, WK_EACH19, WK_EACH18, WK_EACH17, WK_EACH16, WK_EACH15,      \
               WK_EACH14, WK_EACH13, WK_EACH12, WK_EACH11, WK_EACH10, WK_EACH9, WK_EACH8,          \
               WK_EACH7, WK_EACH6, WK_EACH5, WK_EACH4, WK_EACH3, WK_EACH2, WK_EACH1, )             \
  (M, 0, __VA_ARGS__)
#define WK_PICK_21ST(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, picked, ...) picked
#define WK_UNPACK(...) __VA_ARGS__
#define WK_INVOKE(M, ...) M(__VA_ARGS__)
#define WK_EACH1(M, i, first) WK_INVOKE(M, i, WK_UNPACK first, , )
#define WK_EACH2(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH1(M, i + 1, __VA_ARGS__)
#define WK_EACH3(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH2(M, i + 1, __VA_ARGS__)
#define WK_EACH4(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH3(M, i + 1, __VA_ARGS__)
#define WK_EACH5(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH4(M, i + 1, __VA_ARGS__)
#define WK_EACH6(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH5(M, i + 1, __VA_ARGS__)
#define WK_EACH7(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH6(M, i + 1, __VA_ARGS__)
#define WK_EACH8(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH7(M, i + 1, __VA_ARGS__)
#define WK_EACH9(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH8(M, i + 1, __VA_ARGS__)
#define WK_EACH10(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH9(M, i + 1, __VA_ARGS__)
#define WK_EACH11(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH10(M, i + 1, __VA_ARGS__)
#define WK_EACH12(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH11(M, i + 1, __VA_ARGS__)
#define WK_EACH13(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH12(M, i + 1, __VA_ARGS__)
#define WK_EACH14(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH13(M, i + 1, __VA_ARGS__)
#define WK_EACH15(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH14(M, i + 1, __VA_ARGS__)
#define WK_EACH16(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH15(M, i + 1, __VA_ARGS__)
#define WK_EACH17(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH16(M, i + 1, __VA_ARGS__)
#define WK_EACH18(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH17(M, i + 1, __VA_ARGS__)
#define WK_EACH19(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH18(M, i + 1, __VA_ARGS__)
#define WK_EACH20(M, i, first, ...) WK_EACH1(M, i, first), WK_EACH19(M, i + 1, __VA_ARGS__)

#define WK_PARAMETER(i, kind, name, ...) WK_AS_##kind(WK_PICK_TYPE) name
#define WK_MAY_IGNORE(...) __attribute__((unused)) WK_PARAMETER(__VA_ARGS__)
#define WK_UNBOX(i, kind, name, ...) values[i].WK_AS_##kind(WK_PICK_FIELD)
#define WK_BOX(i, kind, name, ...)                                                                 \
  { .WK_AS_##kind(WK_PICK_FIELD) = name }
#define WK_DESCRIBE(i, kind, name, fallback, ...)                                                  \
  { #name, WK_AS_##kind(WK_PICK_TRAITS), #fallback }
#define WK_BOXED(...) ((const wk_value[]){WK_EACH(WK_BOX, __VA_ARGS__)})

/* A result of any of the four types, as an array of tensors. */
#define WK_RESULTS(type)                                                                           \
  union {                                                                                          \
    type typed;                                                                                    \
    wk_tensor *each[WK_MAX_RESULTS];                                                               \
  }

#define WK_BODY(type, name, ...)                                                                   \
  static type name##_body(__attribute__((unused)) wk_scope *s, WK_EACH(WK_MAY_IGNORE, __VA_ARGS__))

#define WK_ROW_DATA(count, effect, name, overloads, outs, ...)                                     \
  const wk_row wk_row_##name = {"wk_" #name,                                                       \
                                overloads,                                                         \
                                outs,                                                              \
                                name##_unboxed,                                                    \
                                count,                                                             \
                                effect,                                                            \
                                WK_COUNT(((wk_argument[]){WK_EACH(WK_DESCRIBE, __VA_ARGS__)})),    \
                                {WK_EACH(WK_DESCRIBE, __VA_ARGS__)}}

#define WK_ROW(type, count, effect, name, overloads, outs, ...)                                    \
  WK_BODY(type, name, __VA_ARGS__);                                                                \
  static void name##_unboxed(wk_scope *s, const wk_value *values, wk_tensor **results) {           \
    WK_RESULTS(type) made = {name##_body(s, WK_EACH(WK_UNBOX, __VA_ARGS__))};                      \
    for (int i = 0; i < (count); i++)                                                              \
      results[i] = made.each[i];                                                                   \
  }                                                                                                \
  WK_ROW_DATA(count, effect, name, overloads, outs, __VA_ARGS__);                                  \
  type wk_##name(wk_scope *s, WK_EACH(WK_PARAMETER, __VA_ARGS__)) {                                \
    WK_RESULTS(type) made;                                                                         \
    wk_row_call(s, &wk_row_##name, WK_BOXED(__VA_ARGS__), NULL, false, made.each);                 \
    return made.typed;                                                                             \
  }

#define WK_OP(name, overloads, outs, ...)                                                          \
  WK_ROW(wk_tensor *, 1, WK_READS, name, overloads, outs, __VA_ARGS__)                             \
  wk_tensor *wk_##name##_out(wk_scope *s, wk_tensor *out, WK_EACH(WK_PARAMETER, __VA_ARGS__)) {    \
    wk_tensor *result = NULL;                                                                      \
    wk_row_call(s, &wk_row_##name, WK_BOXED(__VA_ARGS__), &out, false, &result);                   \
    return result;                                                                                 \
  }                                                                                                \
  WK_BODY(wk_tensor *, name, __VA_ARGS__)

#define WK_OP2(name, overloads, outs, ...)                                                         \
  WK_ROW(wk_pair, 2, WK_READS, name, overloads, outs, __VA_ARGS__)                                 \
  WK_BODY(wk_pair, name, __VA_ARGS__)

#define WK_OP3(name, overloads, outs, ...)                                                         \
  WK_ROW(wk_triple, 3, WK_READS, name, overloads, outs, __VA_ARGS__)                               \
  WK_BODY(wk_triple, name, __VA_ARGS__)

#define WK_OP4(name, overloads, outs, ...)                                                         \
  WK_ROW(wk_tuple, 4, WK_READS, name, overloads, outs, __VA_ARGS__)                                \
  WK_BODY(wk_tuple, name, __VA_ARGS__)

#define WK_OP5(name, overloads, outs, ...)                                                         \
  WK_ROW(wk_tuple, 5, WK_READS, name, overloads, outs, __VA_ARGS__)                                \
  WK_BODY(wk_tuple, name, __VA_ARGS__)

#define WK_VIEW(name, overloads, ...)                                                              \
  WK_ROW(wk_tensor *, 1, WK_ALIASES, name, overloads, "", __VA_ARGS__)                             \
  WK_BODY(wk_tensor *, name, __VA_ARGS__)

#define WK_MUTATOR(name, overloads, ...)                                                           \
  WK_ROW(wk_tensor *, 1, WK_MUTATES, name, overloads, "", __VA_ARGS__)                             \
  WK_BODY(wk_tensor *, name, __VA_ARGS__)

#define WK_UPDATE(name, overloads, ...)                                                            \
  WK_BODY(void, name, __VA_ARGS__);                                                                \
  static void name##_unboxed(wk_scope *s, const wk_value *values,                                  \
                             __attribute__((unused)) wk_tensor **results) {                        \
    name##_body(s, WK_EACH(WK_UNBOX, __VA_ARGS__));                                                \
  }                                                                                                \
  WK_ROW_DATA(0, WK_UPDATES, name, overloads, "", __VA_ARGS__);                                    \
  void wk_##name(wk_scope *s, WK_EACH(WK_PARAMETER, __VA_ARGS__)) {                                \
    wk_row_call(s, &wk_row_##name, WK_BOXED(__VA_ARGS__), NULL, false, NULL);                      \
  }                                                                                                \
  WK_BODY(void, name, __VA_ARGS__)

#define WK_SPARSE(name, ...)                                                                       \
  WK_BODY(wk_tensor *, name##_sparse, __VA_ARGS__);                                                \
  _Static_assert(                                                                                  \
      __builtin_types_compatible_p(__typeof__(wk_##name), __typeof__(name##_sparse_body)),         \
      "the arguments must be the row's");                                                          \
  wk_sparse_body wk_sparse_body_##name;                                                            \
  wk_tensor *wk_sparse_body_##name(wk_scope *s, __attribute__((unused)) const wk_row *row,         \
                                   const wk_value *values) {                                       \
    return name##_sparse_body(s, WK_EACH(WK_UNBOX, __VA_ARGS__));                                  \
  }                                                                                                \
  WK_BODY(wk_tensor *, name##_sparse, __VA_ARGS__)

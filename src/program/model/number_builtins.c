/* The builtins that give Python numbers, or only check something. */
#include "core/scalar.h"
#include "ops/ops.h"
#include "program/model/builtins.h"
#include "program/model/numbers.h"

static void give(wk_scope *s, const wk_call *call, wk_scalar number) {
  call->results[0] = number.dtype ? wk_tensor_number(s, number) : NULL;
}

static void compute(wk_scope *s, const wk_call *call) {
  wk_operator op = call->builtin->variant;
  wk_scalar a = call->arguments[0].scalar;
  wk_scalar b = call->arguments[wk_operator_arity(op) - 1].scalar;
  give(s, call, wk_compute(op, a, b));
  if (!call->results[0])
    wk_fail(s, WK_ERROR_VALUE, "has no result that fits, for %g and %g", wk_scalar_to_double(a),
            wk_scalar_to_double(b));
}

static void choose(wk_scope *s, const wk_call *call) {
  give(s, call, call->arguments[call->arguments[0].boolean ? 1 : 2].scalar);
}

static void constant(wk_scope *s, const wk_call *call) {
  give(s, call, call->arguments[0].scalar);
}

enum { SIZE, STRIDE, NUMEL, OFFSET };

static void measure(wk_scope *s, const wk_call *call) {
  const wk_tensor *x = call->arguments[0].tensor;
  int variant = call->builtin->variant;
  int dim = variant <= STRIDE ? wk_wrap_dim(s, call->arguments[1].integer, x->rank) : 0;
  const int64_t answers[] = {wk_size(x, dim), wk_stride(x, dim), wk_numel(x), x->offset};
  give(s, call, wk_scalar_int(answers[variant]));
}

static void is_contiguous(wk_scope *s, const wk_call *call) {
  wk_tensor *x = call->arguments[0].tensor;
  give(s, call, wk_scalar_bool(wk_contiguous(s, x, call->arguments[1].format) == x));
}

static void item(wk_scope *s, const wk_call *call) {
  give(s, call, wk_tensor_item(s, call->arguments[0].tensor));
}

static bool holds(wk_scope *s, const wk_call *call) {
  return !wk_scalar_equals(wk_tensor_item(s, call->arguments[0].tensor), 0);
}

static void is_nonzero(wk_scope *s, const wk_call *call) {
  give(s, call, wk_scalar_bool(holds(s, call)));
}

static void insist(wk_scope *s, const wk_call *call) {
  const char *message = call->arguments[1].string;
  if (!holds(s, call))
    wk_fail(s, WK_ERROR_VALUE, "%s", message ? message : "one of the model's assertions failed");
}

static void constrain(wk_scope *s, const wk_call *call) {
  int64_t size = call->arguments[0].integer;
  wk_scalar min = call->arguments[1].scalar;
  wk_scalar max = call->arguments[2].scalar;
  int64_t least = min.dtype ? min.integer : call->builtin->variant ? 0 : INT64_MIN;
  if (size < least)
    wk_fail(s, WK_ERROR_VALUE, "expected at least %" PRId64 ", got %" PRId64, least, size);
  if (max.dtype && size > max.integer)
    wk_fail(s, WK_ERROR_VALUE, "expected at most %" PRId64 ", got %" PRId64, max.integer, size);
}

#define OF_ONE(op) compute, WK_PY_##op, WK_TAKES((SCALAR, a))
#define OF_TWO(op) compute, WK_PY_##op, WK_TAKES((SCALAR, a), (SCALAR, b))
#define BOUNDED WK_TAKES((INT, size), (SCALAR, min, None), (SCALAR, max, None))

const wk_builtin wk_number_builtins[] = {
    {"_operator.add", OF_TWO(ADD)},
    {"_operator.sub", OF_TWO(SUB)},
    {"_operator.mul", OF_TWO(MUL)},
    {"_operator.truediv", OF_TWO(TRUEDIV)},
    {"_operator.floordiv", OF_TWO(FLOORDIV)},
    {"_operator.mod", OF_TWO(MOD)},
    {"_operator.pow", OF_TWO(POW)},
    {"_operator.lshift", OF_TWO(LSHIFT)},
    {"_operator.rshift", OF_TWO(RSHIFT)},
    {"_operator.and_", OF_TWO(AND)},
    {"_operator.or_", OF_TWO(OR)},
    {"_operator.eq", OF_TWO(EQ)},
    {"_operator.ne", OF_TWO(NE)},
    {"_operator.lt", OF_TWO(LT)},
    {"_operator.le", OF_TWO(LE)},
    {"_operator.gt", OF_TWO(GT)},
    {"_operator.ge", OF_TWO(GE)},
    {"torch.sym_max", OF_TWO(MAX)},
    {"torch.sym_min", OF_TWO(MIN)},
    {"_operator.neg", OF_ONE(NEG)},
    {"_operator.pos", OF_ONE(POS)},
    {"torch.sym_not", OF_ONE(NOT)},
    {"torch.sym_int", OF_ONE(TRUNC)},
    {"math.trunc", OF_ONE(TRUNC)},
    {"torch.sym_float", OF_ONE(FLOAT)},
    {"torch._sym_sqrt", OF_ONE(SQRT)},
    {"torch.sym_ite", choose, WK_TAKES((BOOL, b), (SCALAR, t), (SCALAR, f))},
    {"wick.constant", constant, WK_TAKES((SCALAR, number, None))},

    {"sym_size.int", measure, SIZE, WK_TAKES((SOURCE, self), (INT, dim))},
    {"sym_stride.int", measure, STRIDE, WK_TAKES((SOURCE, self), (INT, dim))},
    {"sym_numel", measure, NUMEL, WK_TAKES((SOURCE, self))},
    {"sym_storage_offset", measure, OFFSET, WK_TAKES((SOURCE, self))},
    {"sym_is_contiguous", is_contiguous, WK_TAKES((TENSOR, self), (FORMAT, memory_format, None))},
    {"item", item, WK_TAKES((OPERAND, self))},
    {"_local_scalar_dense", item, WK_TAKES((OPERAND, self))},
    {"is_nonzero", is_nonzero, WK_TAKES((OPERAND, self))},

    {"_assert_scalar", insist, WK_TAKES((OPERAND, self), (STRING, assert_msg))},
    {"_assert_async", insist, WK_TAKES((OPERAND, self), (STRING, assert_msg, None))},
    {"_assert_async.msg", insist, WK_TAKES((OPERAND, self), (STRING, assert_msg))},
    {"sym_constrain_range", constrain, false, BOUNDED},
    {"sym_constrain_range_for_size", constrain, true, BOUNDED},
    {NULL},
};

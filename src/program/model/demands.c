#include "program/model/demands.h"

#include "core/scalar.h"
#include "core/tensor.h"
#include "program/model/size_formula.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct range {
  int64_t least, most;
} range;

/* A size that varies, or at dimension -1 a number. */
typedef struct variable {
  int input, dim;
  wk_size_formula formula;
  range bounds;
  int symbol;           /* or -1. Otherwise the formula is */
  int64_t factor, rest; /* factor * symbol + rest */
} variable;

typedef struct guard {
  wk_size_formula formula;
  const char *text;
} guard;

struct wk_demands {
  wk_pool *pool;
  wk_names symbols;
  range *ranges; /* of the first symbols */
  variable *variables;
  guard *guards;
  int range_count, variable_count, guard_count;
  wk_scalar *values; /* of the symbols: all None, except during a check */
  int value_count;
};

static const range unbounded = {INT64_MIN, INT64_MAX};
static const wk_tensors no_inputs = {NULL, 0};

static wk_size_formula parse(wk_scope *s, wk_demands *d, const char *text,
                             wk_vocabulary vocabulary) {
  wk_size_formula formula = wk_size_formula_parse(s, d->pool, vocabulary, text);
  if (d->value_count < d->symbols.count) {
    d->value_count = 2 * d->symbols.count;
    d->values = wk_pool_alloc(s, d->pool, (size_t)d->value_count, sizeof(wk_scalar));
  }
  return wk_ok(s) ? formula : (wk_size_formula){NULL, 0};
}

/* Unless told otherwise, an export says that a size is 2 or more, and PyTorch then allows less. */
wk_demands *wk_demands_create(wk_scope *s, wk_pool *pool, const wk_json *ranges) {
  wk_demands *d = wk_pool_alloc(s, pool, 1, sizeof *d);
  range *each = wk_pool_alloc(s, pool, (size_t)wk_json_count(ranges), sizeof *each);
  if (!d || !each) return NULL;
  *d = (wk_demands){pool, .ranges = each};
  for (int i = 0; i < wk_json_count(ranges) && wk_ok(s); i++) {
    const char *name = wk_pool_text(s, pool, wk_json_text(wk_json_key(ranges, i), ""));
    int64_t least = wk_json_int(wk_json_get(wk_json_at(ranges, i), "min_val"), INT64_MIN);
    int64_t most = wk_json_int(wk_json_get(wk_json_at(ranges, i), "max_val"), INT64_MAX);
    each[wk_names_enter(s, pool, &d->symbols, name)] =
        (range){least == 2 ? INT64_MIN : least, most};
  }
  d->range_count = d->symbols.count;
  return d;
}

/* The only symbol of a formula that is a sum of multiples of it, or -1. */
static int linear_symbol(wk_size_formula formula) {
  int symbol = -1;
  for (const wk_token *token = formula.tokens; token && token < formula.tokens + formula.count;
       token++) {
    if (token->kind == WK_TOKEN_SYMBOL && symbol >= 0) return -1;
    if (token->kind == WK_TOKEN_SYMBOL) symbol = token->index;
    if (token->kind == WK_TOKEN_OPERATOR && token->index > WK_PY_MUL && token->index != WK_PY_NEG)
      return -1;
  }
  return symbol;
}

static wk_scalar value_at(wk_demands *d, const variable *v, int64_t symbol) {
  d->values[v->symbol] = wk_scalar_int(symbol);
  wk_scalar value = wk_size_formula_value(v->formula, d->values, no_inputs);
  d->values[v->symbol] = WK_NO_SCALAR;
  return value;
}

static int64_t bound_at(wk_demands *d, const variable *v, int64_t symbol, int64_t none) {
  wk_scalar value = symbol == none ? WK_NO_SCALAR : value_at(d, v, symbol);
  return value.dtype ? value.integer : none;
}

static variable read_variable(wk_scope *s, wk_demands *d, const wk_json *json) {
  const char *text = wk_json_text(wk_json_get(wk_json_get(json, "as_expr"), "expr_str"), "");
  variable v = {.formula = parse(s, d, text, (wk_vocabulary){&d->symbols}), .bounds = unbounded};
  v.symbol = linear_symbol(v.formula);
  if (v.symbol < 0) return v;
  wk_scalar rest = value_at(d, &v, 0);
  wk_scalar factor = wk_compute(WK_PY_SUB, value_at(d, &v, 1), rest);
  v.factor = factor.integer;
  v.rest = rest.integer;
  if (factor.dtype != WK_INT64 || v.factor <= 0) v.symbol = -1;
  if (v.symbol < 0 || v.symbol >= d->range_count) return v;
  range own = d->ranges[v.symbol];
  v.bounds = (range){bound_at(d, &v, own.least, INT64_MIN), bound_at(d, &v, own.most, INT64_MAX)};
  return v;
}

static void add_variable(wk_scope *s, wk_demands *d, variable v, int input, int dim) {
  v.input = input;
  v.dim = dim;
  d->variables = wk_pool_grow(s, d->pool, d->variables, d->variable_count, sizeof v);
  if (wk_ok(s)) d->variables[d->variable_count++] = v;
}

void wk_demand_sizes(wk_scope *s, wk_demands *d, wk_port *port, int input, const wk_json *sizes) {
  int rank = wk_json_count(sizes);
  int64_t *least = wk_pool_alloc(s, d->pool, 2 * (size_t)rank, sizeof *least);
  if (!least) return;
  int64_t *most = least + rank;
  char shape[256] = "[";
  for (int dim = 0; dim < rank; dim++) {
    const wk_json *fixed = wk_json_get(wk_json_at(sizes, dim), "as_int");
    wk_token number = {WK_TOKEN_NUMBER, .number = wk_scalar_int(wk_json_int(fixed, 0))};
    variable v = {.formula = {&number, 1},
                  .bounds = {number.number.integer, number.number.integer}};
    if (!fixed) v = read_variable(s, d, wk_json_at(sizes, dim));
    if (!fixed && input >= 0) add_variable(s, d, v, input, dim);
    least[dim] = wk_greater(v.bounds.least, 0);
    most[dim] = v.bounds.most;
    if (dim) strncat(shape, ", ", sizeof shape - strlen(shape) - 1);
    wk_size_formula_show(v.formula, &d->symbols, shape, sizeof shape);
  }
  strncat(shape, "]", sizeof shape - strlen(shape) - 1);
  port->shape = wk_pool_text(s, d->pool, shape);
  port->least = (wk_dims){least, rank};
  port->most = (wk_dims){most, rank};
}

void wk_demand_number(wk_scope *s, wk_demands *d, int input, const wk_json *number) {
  variable v = read_variable(s, d, number);
  const wk_json *fixed = wk_json_get(number, "as_int");
  if (fixed) v.bounds = (range){wk_json_int(fixed, 0), wk_json_int(fixed, 0)};
  add_variable(s, d, v, input, -1);
}

void wk_demand_guards(wk_scope *s, wk_demands *d, const wk_port *inputs, int input_count,
                      const wk_json *guards) {
  wk_vocabulary vocabulary = {&d->symbols};
  if (wk_json_count(guards)) wk_vocabulary_add_inputs(s, d->pool, &vocabulary, inputs, input_count);
  d->guards = wk_pool_alloc(s, d->pool, (size_t)wk_json_count(guards), sizeof(guard));
  for (int i = 0; i < wk_json_count(guards) && wk_ok(s); i++) {
    const char *text = wk_json_text(wk_json_at(guards, i), "");
    guard read = {parse(s, d, text, vocabulary)};
    if (!read.formula.count) continue;
    read.text = wk_pool_text(s, d->pool, text);
    d->guards[d->guard_count++] = read;
  }
}

/* What a message calls it. */
static wk_shown subject(const wk_port *port, int dim) {
  wk_shown shown;
  if (dim < 0)
    snprintf(shown.text, sizeof shown.text, "`%s`", port->name);
  else
    snprintf(shown.text, sizeof shown.text, "size %d of `%s`", dim, port->name);
  return shown;
}

static void check_bounds(wk_scope *s, const wk_port *port, int dim, range bounds, int64_t size) {
  if (size >= bounds.least && size <= bounds.most) return;
  bool is_low = size < bounds.least;
  const char *relation = bounds.least == bounds.most ? "" : is_low ? "at least " : "at most ";
  wk_fail(s, WK_ERROR_VALUE, "expected %s to be %s%" PRId64 ", got %" PRId64,
          subject(port, dim).text, relation, is_low ? bounds.least : bounds.most, size);
}

static void check_port(wk_scope *s, const wk_port *port, const wk_tensor *x) {
  if (port->is_number != x->is_number)
    wk_fail(s, WK_ERROR_TYPE, "expected `%s` to be a %s", port->name,
            port->is_number ? "number, got a tensor" : "tensor, got a number");
  if (port->is_number ? !wk_can_cast(x->value.dtype, port->dtype) : x->dtype != port->dtype)
    wk_fail(s, WK_ERROR_TYPE, "expected `%s` to be %s, got %s", port->name,
            wk_dtype_name(port->dtype), wk_dtype_name(x->dtype));
  if (x->rank != port->least.count)
    wk_fail(s, WK_ERROR_VALUE, "expected `%s` to have %d dimension%s, got %d", port->name,
            port->least.count, port->least.count == 1 ? "" : "s", x->rank);
  for (int dim = 0; dim < x->rank && wk_ok(s); dim++)
    check_bounds(s, port, dim, (range){port->least.values[dim], port->most.values[dim]},
                 x->sizes[dim]);
}

static int64_t given_for(const variable *v, wk_tensors inputs) {
  const wk_tensor *x = inputs.values[v->input];
  return v->dim < 0 ? x->value.integer : x->sizes[v->dim];
}

/* Each symbol gets its value from the first size that tells it. */
static void solve(wk_demands *d, wk_tensors inputs) {
  for (const variable *v = d->variables; v && v < d->variables + d->variable_count; v++) {
    if (v->symbol < 0 || d->values[v->symbol].dtype) continue;
    wk_scalar given = wk_scalar_int(given_for(v, inputs));
    d->values[v->symbol] =
        wk_compute(WK_PY_FLOORDIV, wk_compute(WK_PY_SUB, given, wk_scalar_int(v->rest)),
                   wk_scalar_int(v->factor));
  }
}

static void check_variable(wk_scope *s, const wk_demands *d, const variable *v, const wk_port *port,
                           int64_t given) {
  check_bounds(s, port, v->dim, v->bounds, given);
  wk_scalar expected = wk_size_formula_value(v->formula, d->values, no_inputs);
  if (expected.dtype != WK_INT64 || expected.integer == given) return;
  char formula[128] = "";
  wk_size_formula_show(v->formula, &d->symbols, formula, sizeof formula);
  wk_fail(s, WK_ERROR_VALUE, "expected %s to be %s, which is %" PRId64 " here, got %" PRId64,
          subject(port, v->dim).text, formula, expected.integer, given);
}

/* Adds the whole picture to the message of a failure. */
static bool refuse(wk_scope *s, const wk_port *port, const wk_tensor *x) {
  size_t length = strlen(s->message);
  if (!port->is_number && !x->is_number)
    snprintf(s->message + length, sizeof s->message - length,
             ": the model takes %s %s there, and was given %s %s", wk_dtype_name(port->dtype),
             port->shape, wk_dtype_name(x->dtype), wk_show(wk_sizes(x)).text);
  return false;
}

static bool check_relations(wk_scope *s, const wk_demands *d, const wk_port *ports,
                            wk_tensors inputs) {
  for (int i = 0; i < d->variable_count; i++) {
    const variable *v = &d->variables[i];
    check_variable(s, d, v, &ports[v->input], given_for(v, inputs));
    if (!wk_ok(s)) return refuse(s, &ports[v->input], inputs.values[v->input]);
  }
  for (int i = 0; i < d->guard_count; i++) {
    wk_scalar holds = wk_size_formula_value(d->guards[i].formula, d->values, inputs);
    if (holds.dtype == WK_BOOL && !holds.integer)
      wk_fail(s, WK_ERROR_VALUE, "expected inputs for which %s, as the export assumed",
              d->guards[i].text);
  }
  return wk_ok(s);
}

bool wk_demands_check(wk_scope *s, wk_demands *d, const wk_port *ports, wk_tensors inputs) {
  if (!wk_ok(s)) return false;
  for (int i = 0; i < inputs.count; i++) {
    check_port(s, &ports[i], inputs.values[i]);
    if (!wk_ok(s)) return refuse(s, &ports[i], inputs.values[i]);
  }
  solve(d, inputs);
  check_relations(s, d, ports, inputs);
  for (int i = 0; i < d->value_count; i++)
    d->values[i] = WK_NO_SCALAR;
  return wk_ok(s);
}

/* Reads the notation by recursive descent. Its text is always wick's own. */
#include "ops/notation.h"

#include <assert.h>
#include <string.h>

typedef struct reader {
  wk_scope *s;
  wk_terms *terms;
  wk_dtype real; /* the least that floats are computed in */
  wk_notation notation;
  const char *at;
} reader;

/* A constant becomes a term only once the dtype of its use is known. */
typedef struct operand {
  wk_tensor *constant;
  int term;
} operand;

/* Only literals are merged by value, because no kernel may depend on a caller's number. */
static int input_term(reader *r, wk_tensor *x, wk_dtype dtype) {
  const wk_terms *terms = r->terms;
  for (int i = 0; i < terms->expression.input_count; i++) {
    const wk_tensor *known = terms->inputs[i];
    bool is_same =
        known == x || (known->is_literal && x->is_literal && known->value.dtype == x->value.dtype &&
                       wk_scalar_equals(known->value, wk_scalar_to_double(x->value)));
    if (is_same && terms->expression.inputs[i].dtype == dtype) return i;
  }
  if (terms->expression.input_count < WK_MAX_INPUTS) return wk_term(r->terms, x, dtype);
  wk_fail(r->s, WK_ERROR_UNSUPPORTED, "not implemented for this mixture of dtypes");
  return 0;
}

static operand operand_of(reader *r, wk_tensor *x) {
  if (x->source == WK_SOURCE_CONSTANT) return (operand){x};
  return (operand){NULL, input_term(r, x, x->dtype)};
}

/* The least dtype that an operand asks for. A constant asks only for its class. */
static wk_dtype dtype_of(const reader *r, operand x) {
  if (!x.constant) return wk_compute_dtype(wk_expression_dtype(&r->terms->expression, x.term));
  wk_scalar value = x.constant->value;
  if (wk_is_complex(value.dtype)) return WK_COMPLEX64;
  if (wk_is_float(value.dtype)) return WK_FLOAT32;
  return wk_scalar_fits(value, WK_INT32) ? WK_INT32 : WK_INT64;
}

static operand apply_in(reader *r, wk_dtype dtype, wk_formula formula, const operand *operands) {
  wk_expression *expression = &r->terms->expression;
  int terms[3] = {0};
  for (int i = 0; i < wk_formulas[formula].arity && i < WK_COUNT(terms); i++)
    terms[i] = operands[i].constant ? input_term(r, operands[i].constant, dtype) : operands[i].term;
  int term = wk_apply(r->s, r->terms, formula, dtype, terms[0], terms[1], terms[2]);
  const struct wk_node *last = &expression->nodes[expression->node_count - 1];
  for (int j = 0; j < expression->node_count - 1; j++) {
    if (memcmp(&expression->nodes[j], last, sizeof *last) != 0) continue;
    expression->nodes[--expression->node_count] = (struct wk_node){0};
    return (operand){NULL, WK_MAX_INPUTS + j};
  }
  return (operand){NULL, term};
}

static operand apply(reader *r, wk_formula formula, const operand *operands) {
  const wk_formula_facts *facts = &wk_formulas[formula];
  wk_dtype dtype = formula == WK_F_where ? WK_BOOL : WK_INT32;
  for (int i = 0; i < facts->arity; i++)
    dtype = wk_promote(dtype, dtype_of(r, operands[i]));
  if (facts->rule == WK_RULE_FLOATS || !wk_is_integral(dtype)) dtype = wk_promote(dtype, r->real);
  if (formula == WK_F_cartesian) dtype = wk_promote(dtype, WK_COMPLEX64);
  return apply_in(r, facts->rule == WK_RULE_LOGIC ? WK_BOOL : dtype, formula, operands);
}

static void skip(reader *r, size_t length) {
  for (r->at += length; *r->at == ' ';)
    r->at++;
}

/* A token has one character or two. This runs at every call of an op, so it calls no library. */
static inline bool take(reader *r, const char *token) {
  if (r->at[0] != token[0] || (token[1] && r->at[1] != token[1])) return false;
  skip(r, token[1] ? 2 : 1);
  return true;
}

static void expect(reader *r, const char *token) {
  __attribute__((unused)) bool is_there = take(r, token);
  assert(is_there);
}

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static size_t word_length(const char *text) {
  size_t length = 0;
  while (is_digit(text[length]) || text[length] == '_' ||
         ((text[length] | 32) >= 'a' && (text[length] | 32) <= 'z'))
    length++;
  return length;
}

static bool is_word(const char *text, const char *word, size_t length) {
  size_t same = 0;
  while (same < length && text[same] == word[same])
    same++;
  return same == length && word_length(text + length) == 0;
}

/* By hand, because strtod() follows the locale. */
static operand read_literal(reader *r) {
  int64_t digits = 0;
  int64_t unit = 0;
  for (; is_digit(*r->at) || *r->at == '.'; r->at++) {
    unit = *r->at == '.' ? 1 : unit * 10;
    if (*r->at != '.') digits = digits * 10 + (*r->at - '0');
  }
  skip(r, 0);
  wk_tensor *x = unit ? wk_float(r->s, (double)digits / (double)unit) : wk_int(r->s, digits);
  if (x != wk_poison) x->is_literal = true;
  return operand_of(r, x);
}

static operand read_choice(reader *r);

static operand read_call(reader *r, const char *name, size_t length) {
  operand operands[3] = {{0}};
  for (int i = 0; i == 0 || (i < WK_COUNT(operands) && take(r, ",")); i++)
    operands[i] = read_choice(r);
  expect(r, ")");
  bool is_real = is_word("real", name, length);
  if (is_real || is_word("conj", name, length)) {
    wk_dtype dtype = dtype_of(r, operands[0]);
    if (!wk_is_complex(dtype)) return operands[0];
    if (!is_real) return apply(r, WK_F_conj_physical, operands);
    return apply_in(r, wk_real_dtype(dtype), WK_F_narrow, operands);
  }
  wk_formula formula = 0;
  while (formula < WK_FORMULA_COUNT && !is_word(wk_formulas[formula].name, name, length))
    formula++;
  assert(formula < WK_FORMULA_COUNT);
  return apply(r, formula, operands);
}

static operand read_factor(reader *r) {
  if (take(r, "-")) return apply(r, WK_F_neg, (operand[]){read_factor(r)});
  if (take(r, "!")) return apply(r, WK_F_logical_not, (operand[]){read_factor(r)});
  if (take(r, "(")) {
    operand inside = read_choice(r);
    expect(r, ")");
    return inside;
  }
  if (is_digit(*r->at)) return read_literal(r);
  const char *word = r->at;
  size_t length = word_length(word);
  skip(r, length);
  if (take(r, "(")) return read_call(r, word, length);
  int place = 0;
  for (const char *name = r->notation.names; !is_word(name, word, length); place++) {
    name += word_length(name);
    assert(*name == ',');
    name += name[1] == ' ' ? 2 : 1;
  }
  return operand_of(r, r->notation.values[place]);
}

/* Factors, joined by operators that bind at least as tightly as `least`. */
static operand read_operations(reader *r, int least) {
  static const struct {
    const char *token;
    wk_formula formula;
    int binding;
  } operators[] = {{"||", WK_F_logical_or, 1}, {"&&", WK_F_logical_and, 2}, {"==", WK_F_eq, 3},
                   {"!=", WK_F_ne, 3},         {"<=", WK_F_le, 3},          {">=", WK_F_ge, 3},
                   {"<", WK_F_lt, 3},          {">", WK_F_gt, 3},           {"+", WK_F_add, 4},
                   {"-", WK_F_sub, 4},         {"*", WK_F_mul, 5},          {"/", WK_F_div, 5},
                   {"%", WK_F_remainder, 5}};
  operand left = read_factor(r);
  for (int i = 0; i < WK_COUNT(operators); i++) {
    if (operators[i].binding < least || !take(r, operators[i].token)) continue;
    operand right = read_operations(r, operators[i].binding + 1);
    left = apply(r, operators[i].formula, (operand[]){left, right});
    i = -1;
  }
  return left;
}

static operand read_choice(reader *r) {
  operand test = read_operations(r, 1);
  if (!take(r, "?")) return test;
  operand yes = read_choice(r);
  expect(r, ":");
  return apply(r, WK_F_where, (operand[]){test, yes, read_choice(r)});
}

int wk_read_notation(wk_scope *s, wk_terms *terms, wk_dtype dtype, wk_notation notation) {
  wk_dtype real = wk_real_dtype(dtype) == WK_FLOAT64 ? WK_FLOAT64 : WK_FLOAT32;
  reader r = {s, terms, real, notation, notation.text};
  operand whole = read_choice(&r);
  assert(!*r.at);
  return whole.constant ? input_term(&r, whole.constant, dtype) : whole.term;
}

wk_tensor *wk_map_notation(wk_scope *s, wk_dtype dtype, wk_tensor *target, wk_notation notation) {
  if (!wk_ok(s)) return wk_poison;
  wk_terms terms = {0};
  return wk_map_toward(s, target, dtype, &terms, wk_read_notation(s, &terms, dtype, notation));
}

wk_tensor *wk_map_notation_into(wk_scope *s, wk_tensor *out, wk_notation notation) {
  if (!wk_ok(s)) return wk_poison;
  wk_terms terms = {0};
  int result = wk_read_notation(s, &terms, out->dtype, notation);
  for (int i = 0; i < terms.expression.input_count; i++)
    wk_check_expands(s, terms.inputs[i], "an operand", wk_sizes(out));
  wk_prim_map(s, out, &terms, result);
  return out;
}

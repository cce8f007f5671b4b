#include "program/model/size_formula.h"

#include "core/scalar.h"
#include "core/tensor.h"
#include "program/file_limits.h"
#include "program/json.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { NAME_BYTES = 128 };
enum { LOOSEST = 1, NOT_BINDING = 3, SIGN_BINDING = 7 };

typedef struct spelling {
  const char *text;
  wk_operator op;
  int binding;
} spelling;

/* One that starts another comes after it. */
static const spelling infixes[] = {
    {"or ", WK_PY_OR, 1}, {"and ", WK_PY_AND, 2},    {"==", WK_PY_EQ, 4},     {"!=", WK_PY_NE, 4},
    {"<=", WK_PY_LE, 4},  {">=", WK_PY_GE, 4},       {"<", WK_PY_LT, 4},      {">", WK_PY_GT, 4},
    {"+", WK_PY_ADD, 5},  {"-", WK_PY_SUB, 5},       {"**", WK_PY_POW, 8},    {"*", WK_PY_MUL, 6},
    {"%", WK_PY_MOD, 6},  {"//", WK_PY_FLOORDIV, 6}, {"/", WK_PY_TRUEDIV, 6},
};

/* One of two operands takes any number. */
static const spelling functions[] = {
    {"Add", WK_PY_ADD},           {"Mul", WK_PY_MUL},           {"Pow", WK_PY_POW},
    {"PowByNatural", WK_PY_POW},  {"FloorDiv", WK_PY_FLOORDIV}, {"CleanDiv", WK_PY_FLOORDIV},
    {"Mod", WK_PY_MOD},           {"PythonMod", WK_PY_MOD},     {"max", WK_PY_MAX},
    {"Max", WK_PY_MAX},           {"min", WK_PY_MIN},           {"Min", WK_PY_MIN},
    {"abs", WK_PY_ABS},           {"math.floor", WK_PY_FLOOR},  {"math.ceil", WK_PY_CEIL},
    {"math.trunc", WK_PY_TRUNC},  {"round", WK_PY_ROUND},       {"torch.sym_float", WK_PY_FLOAT},
    {"torch.sym_max", WK_PY_MAX}, {"torch.sym_min", WK_PY_MIN}, {"float", WK_PY_FLOAT},
};

typedef struct parser {
  wk_scope *s;
  wk_pool *pool;
  wk_vocabulary vocabulary;
  const char *at;
  wk_token tokens[WK_MOST_FORMULA_TOKENS];
  int count, depth;
} parser;

/* Each of the functions below gives false for what it cannot read. */
static bool read_formula(parser *p, int binding);

static bool take(parser *p, const char *text) {
  p->at += strspn(p->at, " ");
  bool is_next = strncmp(p->at, text, strlen(text)) == 0;
  if (is_next) p->at += strlen(text);
  return is_next;
}

static bool emit(parser *p, wk_token token) {
  if (p->count == WK_MOST_FORMULA_TOKENS) return false;
  p->tokens[p->count++] = token;
  return true;
}

static bool emit_operator(parser *p, wk_operator op) {
  return emit(p, (wk_token){WK_TOKEN_OPERATOR, (int)op});
}

static bool emit_symbol(parser *p, const char *name) {
  wk_names *symbols = p->vocabulary.symbols;
  if (wk_names_get(symbols, name) < 0) name = wk_pool_text(p->s, p->pool, name);
  return emit(p, (wk_token){WK_TOKEN_SYMBOL, wk_names_enter(p->s, p->pool, symbols, name)});
}

/* Appends to `name`, which has room for NAME_BYTES. */
static bool read_name(parser *p, char *name, const char *also) {
  size_t start = strlen(name);
  size_t length = start;
  while (*p->at && (isalnum((unsigned char)*p->at) || strchr(also, *p->at)) &&
         length + 1 < NAME_BYTES)
    name[length++] = *p->at++;
  name[length] = 0;
  return length > start;
}

static bool read_number(parser *p, wk_scalar *number) {
  wk_json json;
  size_t length =
      isdigit((unsigned char)*p->at) ? wk_json_read_number(p->at, strlen(p->at), &json) : 0;
  if (length == 0) return false;
  p->at += length;
  *number = json.kind == WK_JSON_INT ? wk_scalar_int(json.integer) : wk_scalar_float(json.real);
  return true;
}

static void lower_case(char *text) {
  for (; *text; text++)
    if (*text >= 'A' && *text <= 'Z') *text += 'a' - 'A';
}

void wk_vocabulary_add_inputs(wk_scope *s, wk_pool *pool, wk_vocabulary *vocabulary,
                              const wk_port *inputs, int count) {
  vocabulary->inputs = inputs;
  for (int i = count - 1; i >= 0; i--) {
    char *name = wk_pool_copy(s, pool, inputs[i].name, strlen(inputs[i].name) + 1, 1);
    if (!name) return;
    lower_case(name);
    wk_names_set(s, pool, &vocabulary->input_names, name, i);
  }
}

/* The export calls the input L['a'][0] a_0. */
static int read_input(parser *p) {
  char name[NAME_BYTES + 1] = "";
  while (take(p, "[")) {
    bool is_quoted = take(p, "'");
    if (*name) snprintf(name + strlen(name), 2, "_");
    if (!read_name(p, name, "_") || (is_quoted && !take(p, "'")) || !take(p, "]")) return -1;
  }
  lower_case(name);
  return wk_names_get(&p->vocabulary.input_names, name);
}

static bool read_size(parser *p) {
  int input = read_input(p);
  if (input < 0) return false;
  const wk_port *port = &p->vocabulary.inputs[input];
  if (port->is_number) return emit(p, (wk_token){WK_TOKEN_SIZE, input, -1});
  wk_scalar dim;
  return take(p, ".size()[") && read_number(p, &dim) && take(p, "]") && dim.dtype == WK_INT64 &&
         dim.integer < port->least.count &&
         emit(p, (wk_token){WK_TOKEN_SIZE, input, (int)dim.integer});
}

static bool read_call(parser *p, const char *name) {
  if (strcmp(name, "Integer") == 0) return read_formula(p, LOOSEST) && take(p, ")");
  if (strcmp(name, "Symbol") == 0) {
    char symbol[NAME_BYTES] = "";
    if (!take(p, "'") || !read_name(p, symbol, "_")) return false;
    p->at += strcspn(p->at, ")");
    return take(p, ")") && emit_symbol(p, symbol);
  }
  for (const spelling *f = functions; f < functions + WK_COUNT(functions); f++) {
    if (strcmp(f->text, name) != 0) continue;
    bool is_read = read_formula(p, LOOSEST);
    if (wk_operator_arity(f->op) == 1) return is_read && emit_operator(p, f->op) && take(p, ")");
    while (is_read && take(p, ","))
      is_read = read_formula(p, LOOSEST) && emit_operator(p, f->op);
    return is_read && take(p, ")");
  }
  return false;
}

static bool read_operand(parser *p) {
  if (take(p, "not ")) return read_formula(p, NOT_BINDING) && emit_operator(p, WK_PY_NOT);
  if (take(p, "-")) return read_formula(p, SIGN_BINDING) && emit_operator(p, WK_PY_NEG);
  if (take(p, "(")) return read_formula(p, LOOSEST) && take(p, ")");
  wk_token token = {WK_TOKEN_NUMBER};
  if (read_number(p, &token.number)) return emit(p, token);
  char name[NAME_BYTES] = "";
  if (!read_name(p, name, "_.")) return false;
  if (strcmp(name, "L") == 0) return read_size(p);
  return take(p, "(") ? read_call(p, name) : emit_symbol(p, name);
}

static const spelling *take_infix(parser *p, int binding) {
  const char *before = p->at;
  for (const spelling *infix = infixes; infix < infixes + WK_COUNT(infixes); infix++) {
    if (!take(p, infix->text)) continue;
    if (infix->binding >= binding) return infix;
    break;
  }
  p->at = before;
  return NULL;
}

/* Python's chained comparisons are not read. */
static bool read_formula(parser *p, int binding) {
  if (++p->depth > WK_MOST_FORMULA_NESTING || !read_operand(p)) return false;
  int comparisons = 0;
  for (const spelling *infix = take_infix(p, binding); infix; infix = take_infix(p, binding)) {
    comparisons += infix->op >= WK_PY_EQ;
    if (comparisons > 1 || !read_formula(p, infix->binding + (infix->op != WK_PY_POW)) ||
        !emit_operator(p, infix->op))
      return false;
  }
  p->depth--;
  return true;
}

wk_size_formula wk_size_formula_parse(wk_scope *s, wk_pool *pool, wk_vocabulary vocabulary,
                                      const char *text) {
  parser p = {s, pool, vocabulary, text};
  if (strlen(text) > WK_MOST_FORMULA_BYTES || !read_formula(&p, LOOSEST) || p.at[strspn(p.at, " ")])
    return (wk_size_formula){NULL, 0};
  const wk_token *tokens = wk_pool_copy(s, pool, p.tokens, (size_t)p.count, sizeof(wk_token));
  return (wk_size_formula){tokens, tokens ? p.count : 0};
}

wk_scalar wk_size_formula_value(wk_size_formula formula, const wk_scalar *symbols,
                                wk_tensors inputs) {
  wk_scalar stack[WK_MOST_FORMULA_TOKENS + 1];
  wk_scalar *top = stack;
  *top = WK_NO_SCALAR;
  for (int i = 0; i < formula.count; i++) {
    const wk_token *token = &formula.tokens[i];
    if (token->kind == WK_TOKEN_OPERATOR) {
      wk_scalar last = *top;
      top -= top > stack && wk_operator_arity(token->index) == 2;
      *top = wk_compute(token->index, *top, last);
    } else if (token->kind == WK_TOKEN_SIZE) {
      const wk_tensor *x = inputs.values[token->index];
      *++top = token->dim < 0 ? x->value : wk_scalar_int(wk_size(x, token->dim));
    } else {
      *++top = token->kind == WK_TOKEN_SYMBOL ? symbols[token->index] : token->number;
    }
  }
  return *top;
}

typedef struct printer {
  const wk_token *tokens;
  const wk_names *symbols;
  char *text;
  size_t room_bytes;
} printer;

static void put(const printer *p, const char *text) {
  size_t length = strlen(p->text);
  snprintf(p->text + length, p->room_bytes - length, "%s", text);
}

/* The first token of the part that ends at `last`. */
static int start_of(const wk_token *tokens, int last) {
  for (int needed = 1;; last--) {
    bool is_operator = tokens[last].kind == WK_TOKEN_OPERATOR;
    needed += (is_operator ? wk_operator_arity(tokens[last].index) : 0) - 1;
    if (needed == 0) return last;
  }
}

static const spelling *spelling_of(const spelling *table, int count, wk_operator op) {
  while (count-- > 0)
    if (table++->op == op) return table - 1;
  return NULL;
}

static void show_leaf(const printer *p, const wk_token *token) {
  char number[32];
  snprintf(number, sizeof number, "%.17g", wk_scalar_to_double(token->number));
  put(p, token->kind == WK_TOKEN_SYMBOL ? p->symbols->each[token->index].text : number);
}

static void show(const printer *p, int last, int binding) {
  const wk_token *token = &p->tokens[last];
  if (token->kind != WK_TOKEN_OPERATOR) {
    show_leaf(p, token);
    return;
  }
  const spelling *infix = spelling_of(infixes, WK_COUNT(infixes), token->index);
  const spelling *function = spelling_of(functions, WK_COUNT(functions), token->index);
  bool is_sign = token->index == WK_PY_NEG;
  bool is_bare = is_sign || (infix && infix->binding >= binding);
  if (!infix) put(p, function ? function->text : is_sign ? "-" : "not ");
  if (!is_bare) put(p, "(");
  if (wk_operator_arity(token->index) == 2) {
    show(p, start_of(p->tokens, last - 1) - 1, infix ? infix->binding : LOOSEST);
    put(p, infix ? infix->text : ", ");
  }
  show(p, last - 1, infix ? infix->binding + 1 : is_sign ? SIGN_BINDING : LOOSEST);
  if (!is_bare) put(p, ")");
}

void wk_size_formula_show(wk_size_formula formula, const wk_names *symbols, char *text,
                          size_t room_bytes) {
  const printer p = {formula.tokens, symbols, text, room_bytes};
  if (formula.count)
    show(&p, formula.count - 1, LOOSEST);
  else
    put(&p, "?");
}

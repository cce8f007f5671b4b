/* Formulas of sizes, as a file spells them: in sympy's srepr, or as Python source. */
#pragma once

#include "program/model/names.h"
#include "program/model/numbers.h"

#include <wick/program.h>

typedef enum wk_token_kind {
  WK_TOKEN_NUMBER,
  WK_TOKEN_SYMBOL,
  WK_TOKEN_SIZE, /* of an input. Dimension -1 is the value of one that is a number. */
  WK_TOKEN_OPERATOR,
} wk_token_kind;

typedef struct wk_token {
  wk_token_kind kind;
  int index; /* of the symbol or the input, or the wk_operator */
  int dim;
  wk_scalar number;
} wk_token;

/* Each operator follows its operands. A formula that wick cannot read has no tokens. */
typedef struct wk_size_formula {
  const wk_token *tokens;
  int count;
} wk_size_formula;

/* What names may stand for. A symbol that is not there yet is entered. */
typedef struct wk_vocabulary {
  wk_names *symbols;
  const wk_port *inputs;
  wk_names input_names; /* in lower case */
} wk_vocabulary;

void wk_vocabulary_add_inputs(wk_scope *s, wk_pool *pool, wk_vocabulary *vocabulary,
                              const wk_port *inputs, int count);

wk_size_formula wk_size_formula_parse(wk_scope *s, wk_pool *pool, wk_vocabulary vocabulary,
                                      const char *text);

/* None if it has no value, as when one of its symbols has none. */
wk_scalar wk_size_formula_value(wk_size_formula formula, const wk_scalar *symbols,
                                wk_tensors inputs);

/* Appends the formula to `text`, for people, as far as there is room. */
void wk_size_formula_show(wk_size_formula formula, const wk_names *symbols, char *text,
                          size_t room_bytes);

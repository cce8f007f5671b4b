/* Elementwise expressions, and the copies that are no more than that. */
#pragma once

#include "prim/arguments.h"
#include "prim/formula.h"
#include "prim/loop.h"

enum { WK_MAX_INPUTS = WK_MAX_OPERANDS - 1, WK_MAX_NODES = 28 };

/* The source of an input that the kernel around the expression computes itself. */
enum { WK_SOURCE_GIVEN = WK_SOURCE_ENTRIES + 1 };

/* A small expression. Value i is input i, and value WK_MAX_INPUTS + j is node j. Every value is
 * held in its dtype's compute type. A node converts its operands to its own dtype's.
 * The fields are bytes, and unused ones are zero, so that equal expressions compare equal. */
typedef struct wk_expression {
  uint8_t input_count, node_count, result;
  struct wk_input {
    uint8_t source, dtype;
  } inputs[WK_MAX_INPUTS];
  struct wk_node {
    uint8_t formula, dtype, operands[3];
  } nodes[WK_MAX_NODES];
} wk_expression;

wk_dtype wk_expression_dtype(const wk_expression *expression, int value);

/* Operand 0 is the result, and operand i + 1 is input i. */
typedef struct wk_map_command {
  wk_loop loop;
  wk_expression expression;
  wk_bits constants[WK_MAX_INPUTS];
} wk_map_command;

static inline bool wk_map_is_copy(const wk_map_command *map) {
  const wk_operand *operands = map->loop.operands;
  return map->expression.node_count == 0 && operands[1].buffer &&
         operands[0].dtype == operands[1].dtype;
}

/* Whether a map is large, and reads an operand so much across its grain that turning that first is
 * quicker. Only plain copies move in tiles. */
bool wk_map_reads_across(const wk_map_command *map, int operand);

/* An expression under construction. A term is the number of one of its values. */
typedef struct wk_terms {
  wk_expression expression;
  wk_tensor *inputs[WK_MAX_INPUTS];
  wk_bits constants[WK_MAX_INPUTS];
} wk_terms;

/* `x` converted to `dtype`. Half values stay in float32 between formulas, and a constant or 0-dim
 * float is not rounded to a half dtype at all, unless it is asked for `exactly`. */
int wk_term(wk_terms *terms, wk_tensor *x, wk_dtype dtype);
int wk_term_exactly(wk_terms *terms, wk_tensor *x, wk_dtype dtype);

/* A formula of earlier terms, computed in `dtype`. Terms past its arity are ignored. */
int wk_apply(wk_scope *s, wk_terms *terms, wk_formula formula, wk_dtype dtype, int a, int b, int c);

/* Stores a term, to whose inputs `out` broadcasts, at every place of `out`. */
void wk_prim_map(wk_scope *s, wk_tensor *out, wk_terms *terms, int result);

/* Converts and broadcasts `from` into `to`. The second also crosses devices. */
void wk_prim_copy(wk_scope *s, wk_tensor *to, wk_tensor *from);
void wk_prim_transfer(wk_scope *s, wk_tensor *to, wk_tensor *from);

/* A contiguous copy in `dtype`; and the same unless `x` is already that. */
wk_tensor *wk_prim_clone(wk_scope *s, wk_tensor *x, wk_dtype dtype);
wk_tensor *wk_prim_packed(wk_scope *s, wk_tensor *x, wk_dtype dtype);

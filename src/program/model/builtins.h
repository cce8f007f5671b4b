/* What graphs call and the op table cannot hold: Python's arithmetic, questions about sizes,
 * assertions, ops that give a list, and the nodes that wick itself puts in. */
#pragma once

#include "program/model/graph.h"

typedef struct wk_call {
  const wk_builtin *builtin;
  const wk_value *arguments;
  wk_tensor **results; /* come as NULL, with room for WK_MAX_RESULTS at least */
  int result_count;    /* that the graph expects */
  wk_device *device;
} wk_call;

/* `run` gets tensors that are there and dense, and in memory unless they are an OPERAND. */
struct wk_builtin {
  const char *target;
  void (*run)(wk_scope *s, const wk_call *call);
  int variant;
  bool gives_views;           /* of its first argument */
  wk_argument parameters[10]; /* up to one with no name */
};

#define WK_TAKES(...) .parameters = {WK_EACH(WK_DESCRIBE, __VA_ARGS__)}

/* Each ends with one that has no target. */
extern const wk_builtin wk_number_builtins[], wk_list_builtins[], wk_fused_builtins[];

/* NULL if there is none. */
const wk_builtin *wk_builtin_find(const char *target);

void wk_builtin_call(wk_scope *s, const wk_call *call);

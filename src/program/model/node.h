/* Making nodes, and asking what they do. */
#pragma once

#include "program/model/graph.h"
#include "program/pool.h"

/* The op of that name, unless it only updates lists, whose writes a graph does not follow. */
const wk_op *wk_graph_op(const char *target);

/* A node that calls `target`, with all its arguments left out. If there is no such op, or after a
 * failure, it has no `target`. */
wk_graph_node wk_node_calling(wk_scope *s, wk_pool *pool, const char *target);

/* The same with its first `count` arguments, and ready to run. */
wk_graph_node wk_node_of(wk_scope *s, wk_pool *pool, const char *target, const wk_item *arguments,
                         int count);
#define WK_ITEMS(...) WK_LIST_(wk_item, __VA_ARGS__)

/* Makes its `uses` agree with its arguments. */
void wk_node_list_uses(wk_scope *s, wk_pool *pool, wk_graph_node *node);

/* Whether its target, or the row that serves that, has one of some names, with spaces between. */
bool wk_node_is(const wk_graph_node *node, const char *names);

/* NULL if it has no such parameter. */
wk_item *wk_node_argument(const wk_graph_node *node, const char *name);

/* The value that an argument is, or else -1. */
static inline int wk_node_value(const wk_graph_node *node, int index) {
  bool is_value = index < node->argument_count && node->arguments[index].kind == WK_ITEM_VALUE;
  return is_value ? node->arguments[index].value : -1;
}

/* The name that nodes have for what a file calls `spelled`, in `name`. False if it is too long, or
 * is that of one of wick's own builtins, which are not for files. */
enum { WK_TARGET_BYTES = 128 };
bool wk_target_of(const char *spelled, char name[WK_TARGET_BYTES]);

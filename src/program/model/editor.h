/* Looking back through a graph, and replacing nodes by others that compute the same. */
#pragma once

#include "core/layout.h"
#include "program/model/node.h"

typedef struct wk_editor {
  wk_scope *s;
  wk_pool *pool;
  wk_graph *graph;
  int at; /* the node on offer */

  struct wk_tally {
    int maker;      /* a node, or -1 */
    int uses;       /* by nodes that are left, and as an output */
    int stand_in;   /* the value that later nodes get in its place */
    int last_write; /* of a family: the latest node so far that writes it, or -1 */
  } * values;
} wk_editor;

/* Those below take -1 for a value and NULL for a node, and then give the same or false. */

/* The op that makes a value as its first result, if wk_node_is() one of `names`, and if nothing
 * that it reads or makes has been written since. */
wk_graph_node *wk_maker(const wk_editor *e, int value, const char *names);

/* The same, if the value has just one use. */
wk_graph_node *wk_sole_maker(const wk_editor *e, int value, const char *names);

static inline int wk_operand_of(const wk_graph_node *node, int index) {
  return node ? wk_node_value(node, index) : -1;
}

static inline int wk_result_of(const wk_graph_node *node) {
  return node && node->results.count ? node->results.values[0] : -1;
}

/* With no dtype if nothing is known. */
const wk_facts *wk_facts_of(const wk_editor *e, int value);

/* A size that counts from the end, or 0 if there is none. */
int64_t wk_known_size(const wk_editor *e, int value, int dim);

/* Whether the elements along its last dimension were several, and adjacent. */
bool wk_is_row_major(const wk_editor *e, int value);

bool wk_have_same_sizes(const wk_editor *e, int a, int b);

/* An argument that is a real number, or a list of one, or left at such a default. Else NaN. */
double wk_constant_argument(const wk_graph_node *node, const char *name);

/* The same as a dimension of `value` that counts from the end, or else 0. */
int wk_dim_argument(const wk_editor *e, const wk_graph_node *node, const char *name, int value);

/* The number that an item is, or that fills the tensor that it is. Else NaN. */
double wk_filling(const wk_editor *e, const wk_item *item);

/* What `value` is a conversion or a copy of, if both are floats. */
int wk_cast_source(const wk_editor *e, int value);

/* Makes a node call `target` instead, which gives its first result. Nodes that only served the old
 * call are dropped. Gives true. */
bool wk_replace(wk_editor *e, wk_graph_node *node, const char *target, const wk_item *arguments,
                int count);

/* Adds `change` to the tally of each. */
void wk_count_uses(wk_editor *e, wk_ids uses, int change);

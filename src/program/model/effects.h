/* Which values may share memory, and which are written. A file does not say. */
#pragma once

#include "program/model/node.h"

/* Whether a node may change the elements of one of its uses. Its subgraphs have been traced. */
bool wk_node_writes(const wk_graph_node *node, int use);

/* Completes the `family` and `is_written` of all the values, in subgraphs too. Values that share a
 * payload come with one family already. */
void wk_trace_effects(wk_scope *s, wk_pool *pool, wk_graph *graph);

/* A graph of ATen ops, as read from an exported model. It knows no device and no input's sizes.
 *
 * Values are numbered from 0 within each graph, and each is made once. While a graph runs, every
 * value is a wk_tensor: a Python number is a wk_tensor_number(), and None is NULL. */
#pragma once

#include "core/tensor.h"

#include <wick/call.h>

typedef struct wk_graph wk_graph;

typedef struct wk_ids {
  int *values;
  int count;
} wk_ids;

typedef enum wk_node_kind {
  WK_NODE_OP,    /* wk_node_run() computes it */
  WK_NODE_COND,  /* runs graphs[0] if its first use is true, else graphs[1], on the other uses */
  WK_NODE_WHILE, /* runs graphs[1] while graphs[0] gives true. Both take all its uses, of which
                  * the first, one for each result, are replaced by what graphs[1] gives. */
} wk_node_kind;

typedef struct wk_graph_node {
  wk_node_kind kind;
  const char *target; /* as in "add.Tensor" */
  wk_ids uses;        /* every value that it reads */
  wk_ids results;     /* -1 stands for one that has no value */
  wk_graph *graphs[2];
} wk_graph_node;

struct wk_graph {
  int value_count;
  wk_ids inputs;
  wk_ids outputs; /* -1 stands for None */
  wk_graph_node *nodes;
  int node_count;
};

/* Computes an op from `values`, and stores its results there, which belong to `s`. Whatever device
 * the graph names, it gets `device`. */
void wk_node_run(wk_scope *s, const wk_graph_node *node, wk_tensor **values, wk_device *device);

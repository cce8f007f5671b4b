/* A graph of ATen ops, as read from an exported model. It knows no device and no input's sizes.
 *
 * Values are numbered from 0 within each graph, and each is made once. While a graph runs, every
 * value is a wk_tensor: a Python number is a wk_tensor_number(), and None is NULL. */
#pragma once

#include "ops/row.h"

typedef struct wk_graph wk_graph;
typedef struct wk_builtin wk_builtin;

typedef struct wk_ids {
  int *values;
  int count;
} wk_ids;

typedef enum wk_item_kind {
  WK_ITEM_DEFAULT, /* the argument was left out */
  WK_ITEM_NONE,
  WK_ITEM_VALUE,
  WK_ITEM_NUMBER,
  WK_ITEM_LIST, /* of the three kinds above */
  WK_ITEM_TEXT,
  WK_ITEM_DTYPE,
  WK_ITEM_FORMAT,
  WK_ITEM_DEVICE,
} wk_item_kind;

/* An argument as the graph spells it. */
typedef struct wk_item {
  wk_item_kind kind;
  int count; /* of a list */
  union {
    wk_scalar number;
    int value;
    struct wk_item *items;
    const char *text;
    wk_dtype dtype;
    wk_format format;
  };
} wk_item;

static inline wk_item wk_item_of(int value) {
  return value < 0 ? (wk_item){WK_ITEM_NONE} : (wk_item){WK_ITEM_VALUE, .value = value};
}

static inline wk_item wk_item_number(wk_scalar number) {
  return (wk_item){WK_ITEM_NUMBER, .number = number};
}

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

  /* An op is one of the table's or a builtin, and has an item for each of its parameters. Those of
   * an out= form are followed by one for each result. */
  const wk_op *op;
  const wk_builtin *builtin;
  const wk_argument *parameters;
  wk_item *arguments;
  int parameter_count, argument_count;
  bool gives_numbers;
} wk_graph_node;

/* What the export knew of a value. Sizes and strides that vary are negative, and two of those are
 * equal if their formulas are. */
typedef struct wk_facts {
  wk_dtype dtype; /* none, unless it is a tensor that the file describes */
  int device;
  wk_dims sizes, strides;
  wk_dims order; /* of the dimensions in memory, outermost first. Empty unless it was dense. */

  bool is_fresh;   /* an op makes it in memory of its own */
  int family;      /* the first of the values that it may share memory with */
  bool is_written; /* some node writes one of that family */
} wk_facts;

struct wk_graph {
  wk_facts *facts;
  int value_count;
  wk_ids inputs;
  wk_ids outputs; /* -1 stands for None */
  wk_graph_node *nodes;
  int node_count;
};

/* Computes an op from `values`, and stores its results there, which belong to `s`. Whatever device
 * the graph names, it gets `device`. */
void wk_node_run(wk_scope *s, const wk_graph_node *node, wk_tensor **values, wk_device *device);

/* What the parts that read a model share. The format is that of torch/_export/serde/schema.py. */
#pragma once

#include "program/json.h"
#include "program/model/model.h"
#include "program/model/node.h"

typedef struct wk_reader {
  wk_scope *s;
  const wk_program_options *options;
  wk_pool *pool;    /* the model's */
  wk_pool scratch;  /* for what the model will not need, such as the JSON */
  wk_names words;   /* numbers for formulas of sizes, and for devices */
  wk_names missing; /* what the graph calls and wick lacks */
  int node_count;   /* of the graphs that were opened */
} wk_reader;

/* One graph of the file. Several go into one wk_graph, where a node only wraps its subgraph. */
typedef struct wk_listing {
  wk_graph *graph;
  const wk_json *json;
  wk_names values;
} wk_listing;

/* Fails, unless `holds`, with a message that the file is damaged. Gives wk_ok(). */
bool wk_reader_check(wk_reader *r, bool holds, const char *what, const char *name);

/* The schema's unions are objects of one member. Gives its value, and its key or "" in `tag`. */
const wk_json *wk_variant(const wk_json *json, const char **tag);

/* read_item.c */

wk_dtype wk_read_dtype(wk_reader *r, const wk_json *json);

/* The name of the value that an argument is, or NULL. */
const char *wk_argument_name(const wk_json *argument);

wk_item wk_read_item(wk_reader *r, const wk_listing *listing, const wk_json *argument);

/* The "sizes" or "strides" of a TensorMeta. NULL after a failure, as when there are too many. */
const wk_json *wk_read_dims(wk_reader *r, const wk_json *meta, const char *key);

/* From a TensorMeta. The lists are in the model's pool. */
wk_facts wk_read_facts(wk_reader *r, const wk_json *meta);

/* read_graph.c */

wk_listing wk_listing_open(wk_reader *r, wk_graph *graph, const wk_json *json);

/* The TensorMeta of a name, or NULL. */
const wk_json *wk_listing_meta(const wk_listing *listing, const char *name);

/* A new value, with the file's facts if it has a name. -1 after a failure. */
int wk_listing_define(wk_reader *r, wk_listing *listing, const char *name);

void wk_read_nodes(wk_reader *r, wk_listing *listing);

/* The value that an item is. A constant gets a node that makes it. */
int wk_listing_value(wk_reader *r, wk_listing *listing, wk_item item);

/* Appends a node of wick's own, and gives its result. */
int wk_listing_call(wk_reader *r, wk_listing *listing, const char *target, const wk_item *arguments,
                    int count);

/* The value with the strides that it had in the export, for what counts on those. Others are as
 * good inside a graph, and need not be the same. */
int wk_listing_lay_out(wk_reader *r, wk_listing *listing, int value);

void wk_ids_add(wk_reader *r, wk_ids *ids, int value);

/* read_ports.c: the signature, and the graph between its inputs and outputs. */
void wk_read_signed_graph(wk_reader *r, wk_model *model, const wk_json *description);

/* read_stored.c: the tensors that are saved in the file. */

typedef struct wk_store {
  const char *folder;
  const wk_json *entries;
} wk_store;

wk_store wk_store_open(wk_reader *r, wk_model *model, const char *folder, const char *config);

/* Makes `value` the store's tensor of this name. */
void wk_read_stored(wk_reader *r, wk_model *model, const wk_store *store, const char *name,
                    int value);

/* Drops those that the graph does not use, and gives tied ones one payload, which is opened. */
void wk_settle_stored(wk_reader *r, wk_model *model);

/* A member's JSON, or NULL if there is no such member. */
const wk_json *wk_read_member(wk_reader *r, wk_model *model, const char *folder, const char *name);

/* What a .pt2 file holds: a graph, its stored tensors, and what it demands of its inputs. */
#pragma once

#include "program/model/archive.h"
#include "program/model/demands.h"
#include "program/model/graph.h"

#include <wick/program.h>

/* A whole storage, where it lies in the file. Tied weights share one. */
typedef struct wk_payload {
  const void *data;
  size_t size_bytes;
  bool is_written; /* a run may change it, through any view */
} wk_payload;

/* A value of the graph that is a view of a payload, and lies inside it. */
typedef struct wk_stored {
  int value, payload;
  wk_dtype dtype;
  int64_t offset;
  wk_dims sizes, strides;
} wk_stored;

/* The graph's inputs and outputs are the user's, one for each port. Its mutations are in-place
 * nodes, however the file expressed them. */
typedef struct wk_model {
  wk_graph *graph;
  wk_port *inputs, *outputs;
  wk_payload *payloads;
  wk_stored *stored;
  int payload_count, stored_count;
  wk_demands *demands;
  wk_archive archive;
  wk_pool pool; /* holds all of the above */
} wk_model;

/* Reads a file's bytes, which must outlive the model. NULL after a failure. */
wk_model *wk_model_read(wk_scope *s, const void *data, size_t size_bytes,
                        const wk_program_options *options);
void wk_model_destroy(wk_model *model);

/* As wk_program_extra(). */
const void *wk_model_extra(const wk_model *model, const char *name, size_t *size_bytes);

/* Fails unless the dtypes, sizes and numbers of these, one for each port, are allowed. */
bool wk_model_check_inputs(wk_scope *s, const wk_model *model, wk_tensors inputs);

/* WK_PASS_RECOGNIZE. */
void wk_model_recognize(wk_scope *s, wk_model *model);

/* What a model demands of its inputs: dtypes, sizes within bounds, and relations between sizes. */
#pragma once

#include "program/json.h"

#include <wick/program.h>

typedef struct wk_demands wk_demands;

/* From a file's "range_constraints". It lives in `pool`, and is NULL after a failure. */
wk_demands *wk_demands_create(wk_scope *s, wk_pool *pool, const wk_json *ranges);

/* Gives a port its shape and bounds, from a list of SymInts. Unless `input` is -1, they are also
 * demanded of that input. */
void wk_demand_sizes(wk_scope *s, wk_demands *demands, wk_port *port, int input,
                     const wk_json *sizes);

/* The same for the value of an input that is an integer. */
void wk_demand_number(wk_scope *s, wk_demands *demands, int input, const wk_json *number);

/* Adds a file's "guards_code", but for those on strides, which wick does not depend on. It comes
 * last. */
void wk_demand_guards(wk_scope *s, wk_demands *demands, const wk_port *inputs, int input_count,
                      const wk_json *guards);

bool wk_demands_check(wk_scope *s, wk_demands *demands, const wk_port *ports, wk_tensors inputs);

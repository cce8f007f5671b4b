#include "inputs.h"

#include "arguments.h"
#include "core/scalar.h"
#include "program/model/names.h"
#include "program/watch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wick/device.h>
#include <wick/ops.h>

int input_count(const wk_program *program) {
  int count = 0;
  while (wk_program_input(program, count))
    count++;
  return count;
}

int output_count(const wk_program *program) {
  int count = 0;
  while (wk_program_output(program, count))
    count++;
  return count;
}

static named_tensors read_word(wk_scope *s, wk_pool *pool, const char *word) {
  wk_scalar number = parse_number(word);
  if (!number.dtype) return read_tensors(s, pool, word);
  named_tensor only = {NULL, wk_tensor_number(s, number)};
  return (named_tensors){wk_pool_copy(s, pool, &only, 1, sizeof only), wk_ok(s)};
}

named_tensors read_inputs(wk_scope *s, wk_pool *pool, char *const *words, int count) {
  named_tensors all = {0};
  for (int i = 0; i < count && wk_ok(s); i++) {
    named_tensors more = read_word(s, pool, words[i]);
    for (int j = 0; j < more.count && wk_ok(s); j++) {
      all.items = wk_pool_grow(s, pool, all.items, all.count, sizeof(named_tensor));
      if (wk_ok(s)) all.items[all.count++] = more.items[j];
    }
  }
  return wk_ok(s) ? all : (named_tensors){0};
}

wk_shown show_port(const wk_port *port) {
  wk_shown shown;
  int length = snprintf(shown.text, sizeof shown.text, "%s %s", wk_dtype_name(port->dtype),
                        port->is_number ? "number" : port->shape);
  if (length >= (int)sizeof shown.text) memset(shown.text + sizeof shown.text - 4, '.', 3);
  return shown;
}

static wk_shown show_input(const wk_tensor *x) {
  wk_shown sizes = wk_show(wk_sizes(x));
  return show_port(&(wk_port){.dtype = x->dtype, .is_number = x->is_number, .shape = sizes.text});
}

/* Adds a line for each input to the error, as far as there is room. `given` may be NULL. */
static void list_inputs(wk_scope *s, const wk_program *program, wk_tensor *const *given) {
  const wk_port *port = NULL;
  for (int i = 0; (port = wk_program_input(program, i)); i++) {
    size_t used = strlen(s->message);
    snprintf(s->message + used, sizeof s->message - used, "\n  %s: %s%s%s%s", port->name,
             given ? "expected " : "", show_port(port).text, given ? ", got " : "",
             given ? show_input(given[i]).text : "");
  }
}

static void check_count(wk_scope *s, const wk_program *program, int given_count) {
  int count = input_count(program);
  if (!wk_ok(s) || given_count == count) return;
  wk_fail(s, WK_ERROR_VALUE, "got %d input%s, and the model takes %d%s", given_count,
          given_count == 1 ? "" : "s", count, count ? ":" : "");
  list_inputs(s, program, NULL);
}

static void assign(wk_scope *s, wk_pool *pool, const wk_program *program, named_tensors given,
                   wk_tensor **inputs) {
  wk_names ports = {0};
  for (int i = 0; i < given.count; i++)
    wk_names_set(s, pool, &ports, wk_program_input(program, i)->name, i);
  for (int i = 0; i < given.count; i++) {
    int named = wk_names_get(&ports, given.items[i].name);
    if (named < 0) continue;
    if (inputs[named])
      wk_fail(s, WK_ERROR_VALUE, "the input \"%s\" was given twice", given.items[i].name);
    inputs[named] = given.items[i].tensor;
  }
  for (int i = 0, next = 0; i < given.count; i++) {
    if (wk_names_get(&ports, given.items[i].name) >= 0) continue;
    while (inputs[next])
      next++;
    inputs[next] = given.items[i].tensor;
  }
}

/* A 0-dim tensor and a number may stand for each other, and an integer for a float. */
static wk_tensor *fit(wk_scope *s, const wk_port *port, wk_tensor *x) {
  bool changes_kind = port->is_number != x->is_number;
  if (x->rank || port->least.count || !(changes_kind || x->is_number)) return x;
  wk_scalar value = wk_tensor_item(s, x);
  if (!wk_can_cast(value.dtype, port->dtype) || !wk_scalar_fits(value, port->dtype)) return x;
  if (port->is_number) return wk_tensor_number(s, wk_scalar_round(value, port->dtype));
  return wk_full(s, wk_sizes(x), value, port->dtype, wk_device_get(s, "cpu", 0));
}

wk_tensors match_inputs(wk_scope *s, wk_pool *pool, wk_program *program, named_tensors given) {
  check_count(s, program, given.count);
  wk_tensor **inputs = wk_pool_alloc(s, pool, (size_t)given.count, sizeof(wk_tensor *));
  if (!wk_ok(s)) return (wk_tensors){0};
  assign(s, pool, program, given, inputs);
  for (int i = 0; i < given.count && wk_ok(s); i++)
    inputs[i] = fit(s, wk_program_input(program, i), inputs[i]);

  /* Now, because a wrong dtype may be one that the device lacks. */
  wk_tensors all = {inputs, given.count};
  if (wk_ok(s) && !wk_model_check_inputs(s, wk_program_model(program), all))
    list_inputs(s, program, inputs);
  for (int i = 0; i < given.count && wk_ok(s); i++)
    if (!inputs[i]->is_number)
      inputs[i] = wk_to_copy(s, inputs[i], WK_DTYPE_NONE, wk_program_device(program), false,
                             WK_FORMAT_CONTIGUOUS);
  return all;
}

static wk_tensor *invent(wk_scope *s, const wk_port *port, int64_t smallest) {
  if (port->is_number)
    return wk_tensor_number(s, wk_scalar_round(wk_scalar_int(smallest), port->dtype));
  wk_shape shape = {0};
  for (int d = 0; d < port->least.count; d++)
    wk_shape_push(s, &shape,
                  wk_lesser(wk_greater(port->least.values[d], smallest), port->most.values[d]));
  wk_tensor *x = wk_ones(s, wk_shape_dims(&shape), port->dtype, wk_device_get(s, "cpu", 0));
  return wk_is_integral(port->dtype) ? x : wk_normal_(s, x, 0, 1, NULL);
}

/* The bounds do not tell all, such as that a size is even. So a few are tried. */
static wk_tensors invent_inputs(wk_scope *s, wk_pool *pool, wk_program *program) {
  enum { LAST_TRY = 64 };
  named_tensors made = {.count = input_count(program)};
  made.items = wk_pool_alloc(s, pool, (size_t)made.count, sizeof(named_tensor));
  for (int64_t smallest = 1; smallest <= LAST_TRY && wk_ok(s); smallest++) {
    wk_frame frame = wk_frame_open(s);
    for (int i = 0; i < made.count; i++)
      made.items[i].tensor = invent(s, wk_program_input(program, i), smallest);
    wk_tensors inputs = match_inputs(s, pool, program, made);
    if (s->status != WK_ERROR_VALUE) return inputs;
    wk_scope_clear(s);
    wk_frame_close(s, frame, NULL);
  }
  wk_fail(s, WK_ERROR_VALUE, "found no sizes that the model allows. Give it inputs");
  return (wk_tensors){0};
}

wk_tensors match_or_invent_inputs(wk_scope *s, wk_pool *pool, wk_program *program,
                                  named_tensors given) {
  return given.count ? match_inputs(s, pool, program, given) : invent_inputs(s, pool, program);
}

void print_inputs(wk_tensors inputs, bool are_invented) {
  for (int i = 0; i < inputs.count; i++)
    printf("%s%s", i ? ", " : "", show_input(inputs.values[i]).text);
  puts(!inputs.count ? "no inputs" : are_invented ? " (made up)" : "");
}

void run_for_nothing(wk_scope *s, wk_program *program, wk_tensors inputs) {
  int count = output_count(program);
  wk_tensor **outputs = wk_host_alloc(s, ((size_t)count + 1) * sizeof(wk_tensor *));
  wk_frame frame = wk_frame_open(s);
  wk_program_run(s, program, inputs, outputs, count);
  wk_frame_close(s, frame, NULL);
  free((void *)outputs);
}

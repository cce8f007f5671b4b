/* The public face of a program. */
#include "program/program.h"

#include "program/runner.h"

#include <stdlib.h>
#include <string.h>

/* In the order of their bits. */
static const char *const pass_names[] = {"recognize", "in_place", "fuse",  "join",
                                         "prune",     "fold",     "arena", "replay"};
enum { ALL_PASSES = (1 << WK_COUNT(pass_names)) - 1 };

static bool is_word(const char *text, size_t length, const char *word) {
  return strlen(word) == length && memcmp(text, word, length) == 0;
}

static unsigned passes_named(wk_scope *s, const char *names) {
  unsigned passes = 0;
  while (names && *(names += strspn(names, ", "))) {
    size_t length = strcspn(names, ", ");
    unsigned named = is_word(names, length, "all") ? ALL_PASSES : 0;
    for (int i = 0; i < WK_COUNT(pass_names); i++)
      if (is_word(names, length, pass_names[i])) named = 1U << i;
    if (!named)
      wk_fail(s, WK_ERROR_VALUE,
              "WICK_SKIP_PASSES takes recognize, in_place, fuse, join, prune, fold, arena, replay "
              "or all, got \"%.*s\"",
              (int)length, names);
    passes |= named;
    names += length;
  }
  return passes;
}

static void place_stored(wk_scope *s, wk_program *program) {
  wk_frame frame = wk_frame_open(s);
  for (int i = 0; i < program->model->stored_count && wk_ok(s); i++) {
    const wk_stored *x = &program->model->stored[i];
    wk_runner_keep(program->runner, x->value,
                   wk_tensor_from_buffer(s, program->weights.buffers[x->payload], x->dtype,
                                         x->offset, x->sizes, x->strides));
  }
  wk_frame_close(s, frame, NULL);
}

static void prepare(wk_scope *s, wk_program *program, wk_mapping bytes,
                    const wk_program_options *options) {
  program->skipped_passes = options->skipped_passes | passes_named(s, getenv("WICK_SKIP_PASSES"));
  if (program->skipped_passes > ALL_PASSES)
    wk_fail(s, WK_ERROR_VALUE, "%#x holds a bit that is no pass", options->skipped_passes);
  program->model = wk_ok(s) ? wk_model_read(s, bytes.data, bytes.size_bytes, options) : NULL;
  if (!program->model) return;
  if (wk_program_does(program, WK_PASS_RECOGNIZE)) wk_model_recognize(s, program->model);
  program->input_count = program->model->graph->inputs.count;
  program->output_count = program->model->graph->outputs.count;

  if (!program->device) program->device = wk_device_get(s, NULL, 0);
  program->weights = (wk_weights){program->model, program->file};
  if (wk_ok(s)) wk_weights_load(s, &program->weights, program->device, options);
  program->runner = wk_runner_create(s, program, program->model->graph);
  place_stored(s, program);
}

/* Takes over `file`, which may be empty, whatever happens. */
static wk_program *load(wk_scope *s, wk_device *device, wk_mapping file, wk_mapping bytes,
                        const wk_program_options *options) {
  wk_program *program = wk_ok(s) ? wk_host_alloc(s, sizeof *program) : NULL;
  if (!program) {
    wk_mapping_close(file);
    return NULL;
  }
  program->device = device;
  program->file = file;
  prepare(s, program, bytes, options ? options : &(wk_program_options){0});
  if (wk_ok(s)) return program;
  wk_program_destroy(program);
  return NULL;
}

wk_program *wk_program_load(wk_scope *s, wk_device *device, const char *path,
                            const wk_program_options *options) {
  wk_mapping file = wk_mapping_open(s, path);
  return load(s, device, file, file, options);
}

wk_program *wk_program_load_memory(wk_scope *s, wk_device *device, const void *data,
                                   size_t size_bytes, const wk_program_options *options) {
  if (size_bytes && !data) wk_fail(s, WK_ERROR_VALUE, "expected data, got NULL");
  return load(s, device, (wk_mapping){NULL, 0}, (wk_mapping){data, size_bytes}, options);
}

void wk_program_destroy(wk_program *program) {
  if (!program) return;
  wk_runner_destroy(program->runner);
  wk_buffer_release(program->arena);
  wk_weights_free(&program->weights);
  if (program->model) wk_model_destroy(program->model);
  wk_mapping_close(program->file);
  free(program);
}

wk_device *wk_program_device(const wk_program *program) {
  return program ? program->device : NULL;
}

const wk_port *wk_program_input(const wk_program *program, int index) {
  bool exists = program && index >= 0 && index < program->input_count;
  return exists ? &program->model->inputs[index] : NULL;
}

const wk_port *wk_program_output(const wk_program *program, int index) {
  bool exists = program && index >= 0 && index < program->output_count;
  return exists ? &program->model->outputs[index] : NULL;
}

const void *wk_program_extra(const wk_program *program, const char *name, size_t *size_bytes) {
  size_t found_bytes = 0;
  const void *data = program && name ? wk_model_extra(program->model, name, &found_bytes) : NULL;
  if (size_bytes) *size_bytes = found_bytes;
  return data;
}

static bool check_program(wk_scope *s, const wk_program *program) {
  if (!program) wk_fail(s, WK_ERROR_VALUE, "expected a program, got NULL");
  return program && wk_ok(s);
}

static bool check_inputs(wk_scope *s, const wk_program *program, wk_tensors inputs) {
  if (inputs.count != program->input_count || (inputs.count && !inputs.values)) {
    wk_fail(s, WK_ERROR_VALUE, "expected %d input%s, got %d", program->input_count,
            program->input_count == 1 ? "" : "s", inputs.values ? inputs.count : 0);
    return false;
  }
  for (int i = 0; i < inputs.count; i++) {
    const wk_tensor *x = inputs.values[i];
    const wk_port *port = &program->model->inputs[i];
    if (!wk_check_layout(s, x, port->name, false)) return false;
    if (!port->is_number && x->device != program->device)
      wk_fail(s, WK_ERROR_VALUE, "expected `%s` to be on %s:%d, as the program is, got %s:%d",
              port->name, program->device->driver, program->device->index,
              wk_device_driver(x->device), wk_device_index(x->device));
  }
  return wk_ok(s) && wk_model_check_inputs(s, program->model, inputs);
}

/* A result may outlive the program, so it cannot be a view of the file. */
static wk_tensor *made_lasting(wk_scope *s, const wk_program *program, wk_tensor *x) {
  bool is_borrowed = x && x->buffer && x->buffer->capacity_bytes == 0;
  if (!is_borrowed || !wk_weights_are_constant(&program->weights, x->buffer)) return x;
  return wk_prim_clone(s, x, x->dtype);
}

void wk_program_run(wk_scope *s, wk_program *program, wk_tensors inputs, wk_tensor **outputs,
                    int output_count) {
  if (check_program(s, program) &&
      (output_count < 0 || output_count > program->output_count || (output_count && !outputs)))
    wk_fail(s, WK_ERROR_VALUE, "asked for %d outputs, but the program has %d%s", output_count,
            program->output_count, outputs ? "" : ", and got NULL to store them in");
  if (program && wk_ok(s) && check_inputs(s, program, inputs)) {
    program->kernels = 0;
    wk_runner_run(s, program->runner, inputs.values, outputs, output_count);
  }
  for (int i = 0; outputs && i < output_count; i++)
    outputs[i] = wk_ok(s) ? made_lasting(s, program, outputs[i]) : wk_poison;
}

void wk_program_reset(wk_scope *s, wk_program *program) {
  if (check_program(s, program)) wk_weights_reset(s, &program->weights);
}

size_t wk_program_measure(const wk_program *program, wk_program_figure figure) {
  if (!program) return 0;
  const size_t figures[] = {
      [WK_PROGRAM_WEIGHT_BYTES] = program->weights.constant_bytes,
      [WK_PROGRAM_STATE_BYTES] = program->weights.state_bytes,
      [WK_PROGRAM_WORK_BYTES] = wk_buffer_bytes(program->arena) + program->folded_bytes,
      [WK_PROGRAM_RECORDINGS] = program->recordings,
      [WK_PROGRAM_KERNELS] = program->kernels,
  };
  return (unsigned)figure < WK_COUNT(figures) ? figures[figure] : 0;
}

void wk_program_watch(wk_program *program, const wk_watcher *watcher) {
  program->watcher = watcher ? *watcher : (wk_watcher){NULL};
}

const wk_model *wk_program_model(const wk_program *program) {
  return program->model;
}

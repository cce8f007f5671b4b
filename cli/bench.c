/* `wick bench`: the time of a whole run, and of each kernel. */
#include "commands.h"
#include "figures.h"
#include "inputs.h"
#include "output_file.h"
#include "profile.h"
#include "progress.h"

#include <stdlib.h>
#include <wick/device.h>

/* Runs are repeated for about a second, within these bounds. */
enum { FEWEST_RUNS = 3, MOST_RUNS = 1000, MOST_WATCHED_RUNS = 15 };

static bool wants_more(const wk_scope *s, int count, int most, double start) {
  return wk_ok(s) && count < most && (count < FEWEST_RUNS || seconds_so_far() < start + 1);
}

static int compare_seconds(const void *first, const void *second) {
  double a = *(const double *)first;
  double b = *(const double *)second;
  return (a > b) - (a < b);
}

/* Sorts them. */
static double median(double *seconds, int count) {
  qsort(seconds, (size_t)count, sizeof *seconds, compare_seconds);
  return seconds[count / 2];
}

/* Each run starts from the saved state, so that none finds a cache full. */
static double time_run(wk_scope *s, wk_program *program, wk_tensors inputs) {
  wk_program_reset(s, program);
  wk_device_wait(s, wk_program_device(program));
  double start = seconds_so_far();
  run_for_nothing(s, program, inputs);
  wk_device_wait(s, wk_program_device(program));
  return seconds_so_far() - start;
}

static void time_runs(wk_scope *s, wk_program *program, wk_tensors inputs) {
  double first = time_run(s, program, inputs);
  double seconds[MOST_RUNS];
  int count = 0;
  for (double start = seconds_so_far(); wants_more(s, count, MOST_RUNS, start);)
    seconds[count++] = time_run(s, program, inputs);
  if (!wk_ok(s) || !count) return;
  double middle = median(seconds, count);
  printf("first    %s, which records and compiles\n", show_seconds(first).text);
  printf("run      %s, the median of %d from %s to %s\n", show_seconds(middle).text, count,
         show_seconds(seconds[0]).text, show_seconds(seconds[count - 1]).text);
  print_memory(stdout, program, true);
}

/* Each kernel's median, over the runs that had as many kernels as the first. */
static profile time_kernels(wk_scope *s, wk_pool *pool, wk_program *program, wk_tensors inputs) {
  profile runs[MOST_WATCHED_RUNS] = {0};
  int count = 0;
  for (double start = seconds_so_far(); wants_more(s, count, MOST_WATCHED_RUNS, start);) {
    wk_program_reset(s, program);
    runs[count++] = watch_run(s, pool, program, inputs, false);
  }
  for (int k = 0; k < runs[0].count; k++) {
    double seconds[MOST_WATCHED_RUNS];
    int alike = 0;
    for (int i = 0; i < count; i++)
      if (runs[i].count == runs[0].count) seconds[alike++] = runs[i].kernels[k].seconds;
    runs[0].kernels[k].seconds = median(seconds, alike);
  }
  return runs[0];
}

static void measure(wk_scope *s, wk_pool *pool, wk_program *program, named_tensors given,
                    const char *trace_path) {
  const wk_device *device = wk_program_device(program);
  wk_tensors inputs = match_or_invent_inputs(s, pool, program, given);
  if (!wk_ok(s)) return;
  printf("device   %s (%s)\ninputs   ", wk_device_driver(device), wk_device_name(device));
  print_inputs(inputs, !given.count);
  flush_output(s);
  time_runs(s, program, inputs);
  profile run = time_kernels(s, pool, program, inputs);
  if (!wk_ok(s)) return;
  printf("\nkernels, each launched alone: %d\n", run.count);
  print_kernels(s, pool, run, true);
  flush_output(s); /* first, since a failure must leave no trace file */
  if (trace_path) write_trace(s, trace_path, run);
}

static int bench(wk_scope *s, const arguments *given) {
  const char *path = model_path(s, given, true);
  const char *trace_path = option_text(given, "--trace");
  wk_device *device = option_device(s, given, NULL);
  if (!wk_ok(s)) return early_status(s);

  wk_pool pool = {0};
  if (trace_path) check_writable(s, trace_path);
  named_tensors inputs = read_inputs(s, &pool, given->words + 1, given->count - 1);
  wk_program *program = load_with_progress(s, device, path);
  if (program) measure(s, &pool, program, inputs, trace_path);
  wk_program_destroy(program);
  wk_pool_free(&pool);
  return SUCCESS;
}

const subcommand bench_command = {
    "bench",
    "MODEL.pt2 [INPUT...] [--trace FILE.json] [--device D]",
    "time a model, and each of its kernels",
    OPTIONAL_INPUT_HELP "  --trace FILE     gets the kernels' times, for Perfetto\n" DEVICE_HELP,
    {"--trace", "--device"},
    bench,
};

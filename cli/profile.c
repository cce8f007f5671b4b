#include "profile.h"

#include "escape.h"
#include "figures.h"
#include "inputs.h"
#include "output_file.h"
#include "program/model/names.h"

#include <math.h>
#include <stdlib.h>

typedef struct collector {
  wk_scope *s;
  wk_pool *pool;
  profile seen;
} collector;

static void collect(void *context, const wk_sighting *sighting) {
  collector *c = context;
  wk_sighting kept = *sighting;
  kept.primitive = wk_pool_text(c->s, c->pool, sighting->primitive);
  kept.details = wk_pool_text(c->s, c->pool, sighting->details);
  kept.op = wk_pool_text(c->s, c->pool, sighting->op ? sighting->op : "");
  c->seen.kernels = wk_pool_grow(c->s, c->pool, c->seen.kernels, c->seen.count, sizeof kept);
  if (wk_ok(c->s)) c->seen.kernels[c->seen.count++] = kept;
}

profile watch_run(wk_scope *s, wk_pool *pool, wk_program *program, wk_tensors inputs, bool is_dry) {
  collector c = {wk_scope_open(), pool};
  wk_watcher watcher = {collect, &c, is_dry};
  wk_program_watch(program, &watcher);
  run_for_nothing(s, program, inputs);
  wk_program_watch(program, NULL);
  if (!wk_ok(c.s)) wk_fail(s, c.s->status, "%s", c.s->message);
  wk_scope_close(c.s);
  return c.seen;
}

typedef struct line {
  wk_sighting sum;
  int count;
} line;

/* What alike kernels have in common. */
static const char *likeness(wk_scope *s, wk_pool *pool, const wk_sighting *kernel) {
  size_t size_bytes = strlen(kernel->op) + strlen(kernel->primitive) + strlen(kernel->details) + 3;
  char *text = wk_pool_alloc(s, pool, size_bytes, 1);
  if (text) snprintf(text, size_bytes, "%s %s %s", kernel->op, kernel->primitive, kernel->details);
  return text ? text : "";
}

static int gather_lines(wk_scope *s, wk_pool *pool, profile run, line *lines) {
  wk_names kinds = {0};
  for (const wk_sighting *kernel = run.kernels; kernel < run.kernels + run.count; kernel++) {
    int kind = wk_names_enter(s, pool, &kinds, likeness(s, pool, kernel));
    if (!wk_ok(s)) return 0;
    line *l = &lines[kind];
    if (l->count++) {
      l->sum.moved_bytes += kernel->moved_bytes;
      l->sum.seconds += kernel->seconds;
    } else {
      l->sum = *kernel;
    }
  }
  return kinds.count;
}

static int compare_times(const void *first, const void *second) {
  double a = ((const line *)first)->sum.seconds;
  double b = ((const line *)second)->sum.seconds;
  return (a < b) - (a > b);
}

static void print_times(const line *l, double total_seconds) {
  double seconds = l->sum.seconds;
  printf("%5.1f%% %8s %8s %7.1f ", seconds > 0 ? 100 * seconds / total_seconds : 0,
         show_seconds(seconds).text, show_seconds(seconds / l->count).text,
         seconds > 0 ? (double)l->sum.moved_bytes / seconds * 1e-9 : 0);
}

void print_kernels(wk_scope *s, wk_pool *pool, profile run, bool with_times) {
  line *lines = run.count ? wk_pool_alloc(s, pool, (size_t)run.count, sizeof *lines) : NULL;
  if (!lines) return;
  int count = gather_lines(s, pool, run, lines);
  if (with_times) qsort(lines, (size_t)count, sizeof *lines, compare_times);
  double total_seconds = 0;
  int op_width = (int)strlen("last op");
  for (int i = 0; i < count; i++) {
    total_seconds += lines[i].sum.seconds;
    op_width = (int)wk_greater(op_width, (int64_t)strlen(lines[i].sum.op));
  }
  if (with_times) printf("%6s %8s %8s %7s ", "share", "time", "each", "GB/s");
  printf("%7s %8s  %-*s  kernel\n", "count", "moves", op_width, "last op");
  for (const line *l = lines; l < lines + count; l++) {
    if (with_times) print_times(l, total_seconds);
    printf("%7d %8s  ", l->count, show_bytes(l->sum.moved_bytes).text);
    print_name(stdout, l->sum.op, op_width);
    printf("  %s %s\n", l->sum.primitive, l->sum.details);
  }
}

static void fill_trace(wk_scope *s, FILE *file, const void *context) {
  (void)s;
  const profile *run = context;
  fputs(
      "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
      "{\"ph\":\"M\",\"pid\":1,\"tid\":1,\"name\":\"thread_name\",\"args\":{\"name\":\"kernels\"}}",
      file);

  /* In whole nanoseconds, so that no rounding lets two slices overlap. */
  double start = 0;
  for (int i = 0; i < run->count; i++) {
    const wk_sighting *kernel = &run->kernels[i];
    double length = round(kernel->seconds * 1e9);
    fprintf(file,
            ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":1,\"ts\":%.3f,\"dur\":%.3f,\"name\":", start * 1e-3,
            length * 1e-3);
    print_json_string(file, kernel->primitive);
    fputs(",\"args\":{\"op\":", file);
    print_json_string(file, kernel->op);
    fputs(",\"details\":", file);
    print_json_string(file, kernel->details);
    fprintf(file, ",\"moved_bytes\":%zu}}", kernel->moved_bytes);
    start += length;
  }
  fputs("\n]}\n", file);
}

void write_trace(wk_scope *s, const char *path, profile run) {
  write_file(s, path, fill_trace, &run);
}

/* `wick selftest`: the workloads on a device against the cpu backend's plain code, as Markdown. */
#include "commands.h"
#include "cpu/cpu.h"
#include "gpu/gpu.h"
#include "workloads.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

/* One line of the table: a subject on one path. */
typedef struct line {
  const char *path;
  int passed, failed, skipped;
  double worst; /* the largest error, as a share of its tolerance */
} line;

typedef struct report {
  wk_device *device;
  const char *subject;
  line lines[4];
  int passed, failed, skipped;
  FILE *failures; /* what goes below the table */
} report;

static line *line_for(report *r, const char *path) {
  line *l = r->lines;
  while (l->path && strcmp(l->path, path) != 0 && l < &r->lines[WK_COUNT(r->lines) - 1])
    l++;
  l->path = path;
  return l;
}

/* Lines are printed as they are finished, so that a crash shows where it happened. */
static void print_lines(report *r) {
  for (const line *l = r->lines; l < r->lines + WK_COUNT(r->lines) && l->path; l++) {
    printf("| %-9s | %-16s | %6d | %6d | %7d | %11.2f | %-6s |\n", r->subject, l->path, l->passed,
           l->failed, l->skipped, l->worst, l->failed ? "FAILED" : "ok");
    r->passed += l->passed;
    r->failed += l->failed;
    r->skipped += l->skipped;
  }
  memset(r->lines, 0, sizeof r->lines);
  fflush(stdout);
}

/* One rounding of the result, or a few of float32. */
static double tolerance_for(wk_dtype dtype) {
  static const double tolerances[WK_DTYPE_COUNT] = {
      [WK_FLOAT16] = 1e-3, [WK_BFLOAT16] = 8e-3, [WK_FLOAT32] = 1e-5, [WK_FLOAT64] = 1e-12};
  return tolerances[wk_real_dtype(dtype)];
}

static double gap(double a, double b) {
  return a == b || (isnan(a) && isnan(b)) ? 0 : a - b;
}

/* As a share of the tolerance, which is relative above 1. Integers, infinities and NaN are either
 * right or infinitely wrong. */
static double error_of(wk_scalar got, wk_scalar wanted, wk_dtype dtype) {
  if (wk_is_integral(dtype)) return got.integer == wanted.integer ? 0 : INFINITY;
  double distance = hypot(gap(got.real, wanted.real), gap(got.imag, wanted.imag));
  double error = distance / fmax(hypot(wanted.real, wanted.imag), 1) / tolerance_for(dtype);
  if (distance == 0) return 0;
  return isnan(error) ? INFINITY : error;
}

static char *elements_of(wk_scope *s, wk_tensor *x) {
  size_t size_bytes = (size_t)(wk_numel(x) * wk_width(x->dtype));
  char *elements = wk_host_alloc(s, size_bytes);
  if (elements) wk_tensor_to_host(s, x, elements, size_bytes);
  return elements;
}

/* The largest error. One beyond the tolerance fails the scope. */
static double compare(wk_scope *s, wk_tensor *actual, wk_tensor *expected) {
  char *got = elements_of(s, actual);
  char *wanted = elements_of(s, expected);
  wk_dtype dtype = expected->dtype;
  double worst = 0;
  for (int64_t i = 0; i < wk_numel(expected) && wk_ok(s); i++) {
    wk_scalar a = wk_scalar_load(got + i * wk_width(dtype), dtype);
    wk_scalar b = wk_scalar_load(wanted + i * wk_width(dtype), dtype);
    worst = fmax(worst, error_of(a, b, dtype));
    if (worst > 1 && wk_is_complex(dtype))
      wk_fail(s, WK_ERROR_DEVICE, "element %ld is %.9g%+.9gi, and %.9g%+.9gi on the cpu", (long)i,
              a.real, a.imag, b.real, b.imag);
    if (worst > 1)
      wk_fail(s, WK_ERROR_DEVICE, "element %ld is %.17g, and %.17g on the cpu", (long)i,
              wk_scalar_to_double(a), wk_scalar_to_double(b));
  }
  free(got);
  free(wanted);
  return worst;
}

static wk_tensor *run(wk_scope *s, const workload *work, wk_device *device, bool is_plain) {
  device->is_plain = is_plain;
  wk_device_took(device, NULL);
  wk_cpu_set_plain(is_plain || !device->is_host);
  return work->run(s, device, work->dtype, work->sizes);
}

/* Returns whether a fast path was taken. On the cpu, anything else is the reference itself. */
static bool check(report *r, const workload *work, bool is_plain) {
  wk_scope *s = wk_scope_open();
  wk_tensor *expected = run(s, work, wk_cpu_open(s), true);
  wk_tensor *actual = run(s, work, r->device, is_plain);
  const char *fast_path = r->device->fast_path;
  double error = compare(s, actual, expected);

  line *l = line_for(r, fast_path ? fast_path : "portable");
  l->worst = fmax(l->worst, error);
  if (!wk_ok(s)) {
    l->failed++;
    fprintf(r->failures, "- %s, %s, %s %s: %s\n", work->subject, l->path,
            wk_dtype_name(work->dtype), work->name, wk_scope_message(s));
  } else if (r->device->is_host && !fast_path) {
    l->skipped++;
  } else {
    l->passed++;
  }
  wk_scope_close(s);
  return fast_path != NULL;
}

static bool is_among(const char *word, char **words, int count) {
  for (int i = 0; i < count; i++)
    if (strcmp(words[i], word) == 0) return true;
  return false;
}

static void check_subjects(report *r, char **subjects, int count) {
  workload work;
  for (int i = 0; workload_at(i, &work); i++) {
    if (count && !is_among(work.subject, subjects, count)) continue;
    if (r->subject && strcmp(r->subject, work.subject) != 0) print_lines(r);
    r->subject = work.subject;
    if (!wk_device_has_dtype(r->device, work.dtype))
      line_for(r, "portable")->skipped++;
    else if (check(r, &work, false) && !r->device->is_host)
      check(r, &work, true);
  }
  print_lines(r);
}

static void print_heading(wk_device *device) {
  struct utsname system = {"unknown"};
  uname(&system);
  printf("wick %s on %s %s, %s\n", wk_version(), system.sysname, system.release, system.machine);
  printf("%s:%d, %s, %.1f GiB\n", device->driver, device->index, device->name,
         (double)wk_memory_bytes(device, WK_MEMORY_TOTAL) / 0x1p30);
  if (!device->is_host) printf("compiler: %s\n", ((wk_gpu *)device)->facts.compiler);
  puts("\n| subject   | path             | passed | failed | skipped | worst error | result |"
       "\n|-----------|------------------|-------:|-------:|--------:|------------:|--------|");
  fflush(stdout);
}

static int test_device(wk_device *device, char **subjects, int count) {
  char *failures = NULL;
  size_t failures_bytes = 0;
  report r = {device, .failures = open_memstream(&failures, &failures_bytes)};
  if (!r.failures) {
    perror("wick");
    return FAILURE;
  }
  print_heading(device);
  check_subjects(&r, subjects, count);
  fclose(r.failures);
  printf("\n%s%s%d passed, %d failed, %d skipped%s. An error of 1 is the tolerance.\n", failures,
         r.failed ? "\n" : "", r.passed, r.failed, r.skipped,
         !r.skipped        ? ""
         : device->is_host ? " for being the reference itself"
                           : " for lack of float64");
  free(failures);
  return r.failed ? FAILURE : SUCCESS;
}

static void check_subject(wk_scope *s, const char *subject) {
  char known[256] = "";
  const char *last = "";
  workload work;
  for (int i = 0; workload_at(i, &work); i++) {
    if (strcmp(work.subject, subject) == 0) return;
    size_t length = strlen(known);
    if (strcmp(work.subject, last) != 0)
      snprintf(known + length, sizeof known - length, ", %s", work.subject);
    last = work.subject;
  }
  wk_fail(s, WK_ERROR_VALUE, "expected a subject (%s), got \"%s\"", known + strlen(", "), subject);
}

static int selftest(wk_scope *s, const arguments *given) {
  for (int i = 0; i < given->count; i++)
    check_subject(s, given->words[i]);
  wk_device *device = option_device(s, given, NULL);
  wk_cpu_open(s);
  return wk_ok(s) ? test_device(device, given->words, given->count) : early_status(s);
}

const subcommand selftest_command = {
    "selftest",
    "[--device D] [SUBJECT...]",
    "check a device against the cpu backend, and print a table for a bug report",
    "  SUBJECT          a line of the table. Without one, all are checked\n" DEVICE_HELP,
    {"--device"},
    selftest,
};

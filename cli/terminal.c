#include "terminal.h"

#include "core/device.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static bool is_control(int32_t code) {
  bool turns_direction = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || turns_direction;
}

void print_escaped(FILE *to, span text, const char *kept) {
  for (size_t start = 0, end = 0; start < text.size; start = end) {
    int32_t code = utf8_next(text, &end);
    bool is_plain = !is_control(code) || (code > 0 && code < 0x20 && strchr(kept, code));
    for (size_t i = start; i < end; i++)
      fprintf(to, is_plain ? "%c" : "\\x%02x", (unsigned char)text.data[i]);
  }
}

void print_name(FILE *to, const char *name, int width) {
  size_t length = strlen(name);
  print_escaped(to, (span){name, length}, "");
  fprintf(to, "%*s", (int)wk_greater(width - (int64_t)length, 0), "");
}

void print_json_string(FILE *to, const char *text) {
  span all = span_of(text);
  fputc('"', to);
  for (size_t start = 0, end = 0; start < all.size; start = end) {
    int32_t code = utf8_next(all, &end);
    if (is_control(code) || code == '"' || code == '\\')
      fprintf(to, "\\u%04x", code < 0 ? 0xfffd : (unsigned)code);
    else
      fwrite(text + start, 1, end - start, to);
  }
  fputc('"', to);
}

/* Three digits, in the first of the units, each a thousand of the one before, that allows it. */
static wk_shown show_scaled(double value, const char *const units[4]) {
  int unit = 0;
  for (; value >= 999.5 && unit < 3; unit++)
    value /= 1000;
  wk_shown shown;
  int decimals = unit == 0 ? 0 : (value < 9.995) + (value < 99.95);
  snprintf(shown.text, sizeof shown.text, "%.*f %s", decimals, value, units[unit]);
  return shown;
}

wk_shown show_bytes(size_t size_bytes) {
  return show_scaled((double)size_bytes, (const char *[]){"B", "kB", "MB", "GB"});
}

wk_shown show_seconds(double seconds) {
  return show_scaled(seconds * 1e9, (const char *[]){"ns", "us", "ms", "s"});
}

/* Linux's getrusage() would count what the parent process had when it started this one. */
static size_t peak_process_bytes(void) {
  size_t peak_bytes = 0;
  FILE *status = fopen("/proc/self/status", "r");
  for (char line[256]; status && !peak_bytes && fgets(line, sizeof line, status);)
    if (strstr(line, "VmHWM:") == line)
      peak_bytes = 1024 * strtoull(line + strlen("VmHWM:"), NULL, 10);
  if (status) fclose(status);
  struct rusage usage = {0};
  getrusage(RUSAGE_SELF, &usage);
  return peak_bytes ? peak_bytes : (size_t)usage.ru_maxrss; /* in bytes on macOS */
}

void print_memory(FILE *to, const wk_program *program, bool with_peak) {
  wk_device *device = wk_program_device(program);
  fprintf(to, "memory   %s weights, %s state, %s work",
          show_bytes(wk_program_measure(program, WK_PROGRAM_WEIGHT_BYTES)).text,
          show_bytes(wk_program_measure(program, WK_PROGRAM_STATE_BYTES)).text,
          show_bytes(wk_program_measure(program, WK_PROGRAM_WORK_BYTES)).text);
  size_t peak_bytes =
      device->is_host ? peak_process_bytes() : wk_memory_bytes(device, WK_MEMORY_PEAK_RESERVED);
  if (with_peak) fprintf(to, "; %s at the peak", show_bytes(peak_bytes).text);
  fputc('\n', to);
}

void flush_output(wk_scope *s) {
  if (fflush(stdout) != 0 || ferror(stdout))
    wk_fail(s, WK_ERROR_FILE, "cannot write the output: %s", strerror(errno));
}

double seconds_so_far(void) {
  static double origin;
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  double now = (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
  if (origin == 0) origin = now;
  return now - origin;
}

typedef struct progress {
  double due; /* when the next line may be shown */
  bool is_terminal, is_shown;
} progress;

/* A terminal gets one line that changes, and a log a new one every few seconds. */
static void show_progress(void *context, size_t done_bytes, size_t total_bytes) {
  progress *p = context;
  if (seconds_so_far() < p->due) return;
  fprintf(stderr, p->is_terminal ? "\rloading: %s of %s\033[K" : "loading: %s of %s\n",
          show_bytes(done_bytes).text, show_bytes(total_bytes).text);
  p->due = seconds_so_far() + (p->is_terminal ? 0.1 : 5);
  p->is_shown = true;
}

wk_program *load_with_progress(wk_scope *s, wk_device *device, const char *path) {
  progress p = {seconds_so_far() + 1, isatty(STDERR_FILENO)};
  wk_program_options options = {.progress = show_progress, .context = &p};
  wk_program *program = wk_program_load(s, device, path, &options);
  if (p.is_shown && p.is_terminal) fputs("\r\033[K", stderr);
  return program;
}

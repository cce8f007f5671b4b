#include "figures.h"

#include "core/device.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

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

double seconds_so_far(void) {
  static double origin;
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  double now = (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
  if (origin == 0) origin = now;
  return now - origin;
}

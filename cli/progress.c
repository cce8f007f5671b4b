#include "progress.h"

#include "figures.h"

#include <unistd.h>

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

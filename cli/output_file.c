#include "output_file.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail_to_write(wk_scope *s, const char *path) {
  wk_fail(s, WK_ERROR_FILE, "cannot write %s: %s", path, strerror(errno));
  return false;
}

typedef struct target {
  char path[PATH_MAX]; /* with links followed, so that they stay links */
  char folder[PATH_MAX];
  mode_t mode;
} target;

static bool find_target(wk_scope *s, const char *path, target *t) {
  mode_t mask = umask(0);
  umask(mask);
  struct stat status;
  bool exists = stat(path, &status) == 0;
  if (!exists && (errno != ENOENT || !*path)) return fail_to_write(s, path);
  if (exists && access(path, W_OK) != 0) return fail_to_write(s, path);
  t->mode = exists ? status.st_mode : S_IFREG | (0666 & ~mask);
  if (S_ISDIR(t->mode)) wk_fail(s, WK_ERROR_FILE, "cannot write %s: it is a folder", path);
  if (!S_ISREG(t->mode)) return wk_ok(s);

  if (!realpath(path, t->path)) snprintf(t->path, sizeof t->path, "%s", path);
  target copy = *t;
  snprintf(t->folder, sizeof t->folder, "%s", dirname(copy.path));
  if (access(t->folder, W_OK | X_OK) != 0) fail_to_write(s, path);
  return wk_ok(s);
}

bool check_writable(wk_scope *s, const char *path) {
  return wk_ok(s) && find_target(s, path, &(target){""});
}

static void fill_and_close(wk_scope *s, const char *path, FILE *file, bool is_regular,
                           file_filler *fill, const void *context) {
  if (!file) {
    fail_to_write(s, path);
    return;
  }
  fill(s, file, context);
  if (fflush(file) != 0 || ferror(file) || (is_regular && fsync(fileno(file)) != 0))
    fail_to_write(s, path);
  if (fclose(file) != 0) fail_to_write(s, path);
}

/* It lies beside the target, and has a short name in case the target's is as long as any can be. */
#define DRAFT_NAME "/.wick-XXXXXX"
static char draft[PATH_MAX + sizeof DRAFT_NAME];

static void remove_draft(int number) {
  unlink(draft);
  signal(number, SIG_DFL);
  raise(number);
}

static void on_interruption(void (*handler)(int)) {
  static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
  for (int i = 0; i < WK_COUNT(numbers); i++)
    if (signal(numbers[i], handler) == SIG_IGN) signal(numbers[i], SIG_IGN);
}

void write_file(wk_scope *s, const char *path, file_filler *fill, const void *context) {
  target t = {""};
  if (!wk_ok(s) || !find_target(s, path, &t)) return;
  if (!S_ISREG(t.mode)) {
    fill_and_close(s, path, fopen(path, "wb"), false, fill, context);
    return;
  }
  snprintf(draft, sizeof draft, "%s" DRAFT_NAME, t.folder);
  on_interruption(remove_draft);
  int descriptor = mkstemp(draft);
  if (descriptor < 0) {
    fail_to_write(s, path);
  } else {
    fchmod(descriptor, t.mode & 0777);
    fill_and_close(s, path, fdopen(descriptor, "wb"), true, fill, context);
    if (wk_ok(s) && rename(draft, t.path) != 0) fail_to_write(s, path);
    if (!wk_ok(s)) unlink(draft);
  }
  on_interruption(SIG_DFL);
}

void flush_output(wk_scope *s) {
  if (fflush(stdout) != 0 || ferror(stdout)) fail_to_write(s, "the output");
}

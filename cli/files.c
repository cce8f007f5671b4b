#include "files.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail_to(wk_scope *s, const char *action, const char *path) {
  wk_fail(s, WK_ERROR_FILE, "cannot %s %s: %s", action, path, strerror(errno));
  return false;
}

static char *read_stream(FILE *file, size_t *size_bytes) {
  struct stat status = {0};
  fstat(fileno(file), &status);
  char *data = NULL;
  for (size_t room = (S_ISREG(status.st_mode) ? (size_t)status.st_size : 0) + 4096;; room *= 2) {
    char *grown = realloc(data, room);
    if (!grown) break;
    data = grown;
    *size_bytes += fread(data + *size_bytes, 1, room - *size_bytes, file);
    if (ferror(file)) break;
    if (feof(file)) return data;
  }
  free(data);
  return NULL;
}

char *read_file(wk_scope *s, const char *path, size_t *size_bytes) {
  *size_bytes = 0;
  FILE *file = wk_ok(s) ? fopen(path, "rb") : NULL;
  char *data = file ? read_stream(file, size_bytes) : NULL;
  if (!data) fail_to(s, "read", path);
  if (file) fclose(file);
  return data;
}

typedef struct target {
  char path[PATH_MAX]; /* with links followed, so that they stay links */
  mode_t mode;
} target;

static bool find_target(wk_scope *s, const char *path, target *t) {
  mode_t mask = umask(0);
  umask(mask);
  struct stat status;
  bool exists = stat(path, &status) == 0;
  if (!exists && (errno != ENOENT || !*path)) return fail_to(s, "write", path);
  if (exists && access(path, W_OK) != 0) return fail_to(s, "write", path);
  t->mode = exists ? status.st_mode : S_IFREG | (0666 & ~mask);
  if (S_ISDIR(t->mode)) wk_fail(s, WK_ERROR_FILE, "cannot write %s: it is a folder", path);
  if (!S_ISREG(t->mode)) return wk_ok(s);

  if (!realpath(path, t->path)) snprintf(t->path, sizeof t->path, "%s", path);
  target copy = *t;
  if (access(dirname(copy.path), W_OK | X_OK) != 0) fail_to(s, "write", path);
  return wk_ok(s);
}

bool check_writable(wk_scope *s, const char *path) {
  return wk_ok(s) && find_target(s, path, &(target){""});
}

static void fill_and_close(wk_scope *s, const char *path, FILE *file, bool is_regular,
                           file_filler *fill, const void *context) {
  if (!file) {
    fail_to(s, "write", path);
    return;
  }
  fill(s, file, context);
  if (fflush(file) != 0 || ferror(file) || (is_regular && fsync(fileno(file)) != 0))
    fail_to(s, "write", path);
  if (fclose(file) != 0) fail_to(s, "write", path);
}

static char draft[PATH_MAX + 8];

static void remove_draft(int number) {
  unlink(draft);
  signal(number, SIG_DFL);
  raise(number);
}

static void on_interruption(void (*handler)(int)) {
  static const int numbers[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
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
  snprintf(draft, sizeof draft, "%s.XXXXXX", t.path);
  int descriptor = mkstemp(draft);
  if (descriptor < 0) {
    fail_to(s, "write", path);
    return;
  }
  on_interruption(remove_draft);
  fchmod(descriptor, t.mode & 0777);
  fill_and_close(s, path, fdopen(descriptor, "wb"), true, fill, context);
  if (wk_ok(s) && rename(draft, t.path) != 0) fail_to(s, "write", path);
  if (!wk_ok(s)) unlink(draft);
  on_interruption(SIG_DFL);
}

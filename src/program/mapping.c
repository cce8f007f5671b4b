#include "program/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Gives the reason if it cannot. */
static const char *map(int file, wk_mapping *mapping) {
  struct stat facts;
  if (file < 0 || fstat(file, &facts) != 0) return strerror(errno);
  if (!S_ISREG(facts.st_mode)) return "it is not a regular file";
  if (facts.st_size == 0) return NULL;
  void *data = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  if (data == MAP_FAILED) return strerror(errno);
  *mapping = (wk_mapping){data, (size_t)facts.st_size};
  return NULL;
}

wk_mapping wk_mapping_open(wk_scope *s, const char *path) {
  wk_mapping mapping = {NULL, 0};
  if (!path) wk_fail(s, WK_ERROR_VALUE, "expected a path, got NULL");
  if (!path || !wk_ok(s)) return mapping;
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe would wait for a writer */
  const char *reason = map(file, &mapping);
  if (reason) wk_fail(s, WK_ERROR_FILE, "cannot read %s: %s", path, reason);
  if (file >= 0) close(file);
  return mapping;
}

void wk_mapping_close(wk_mapping mapping) {
  if (mapping.data) munmap((void *)mapping.data, mapping.size_bytes);
}

/* Nothing is ever written, so a neighbour's part of a page loses nothing by the advice. */
static void advise(const void *data, size_t size_bytes, int advice) {
  size_t lead_bytes = (uintptr_t)data % (size_t)sysconf(_SC_PAGESIZE);
  madvise((char *)data - lead_bytes, lead_bytes + size_bytes, advice);
}

void wk_mapping_fetch(const void *data, size_t size_bytes) {
#ifdef MADV_POPULATE_READ
  advise(data, size_bytes, MADV_POPULATE_READ);
#else
  advise(data, size_bytes, MADV_WILLNEED);
#endif
}

void wk_mapping_forget(const void *data, size_t size_bytes) {
  advise(data, size_bytes, MADV_DONTNEED);
}

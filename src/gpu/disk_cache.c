#include "gpu/disk_cache.h"

#include "gpu/hash.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAME_BYTES = 40 };
static const char prefix[] = "kernel-";

/* The compiler's identity, the source and the binary follow. */
typedef struct header {
  uint64_t binary_bytes, checksum;
} header;

typedef struct path {
  char text[PATH_MAX]; /* empty if there is nowhere to put a cache */
} path;

static path folder(void) {
#ifdef __APPLE__
  const char *under_home = "/Library/Caches/wick";
#else
  const char *under_home = "/.cache/wick";
#endif
  const char *choices[][2] = {
      {"WICK_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/wick"}, {"HOME", under_home}};
  path place = {""};
  for (int i = 0; i < WK_COUNT(choices) && !place.text[0]; i++) {
    const char *base = getenv(choices[i][0]);
    if (base && *base && strlen(base) < PATH_MAX - 128)
      snprintf(place.text, sizeof place.text, "%s%s/kernels", base, choices[i][1]);
  }
  return place;
}

static path file_for(const char *compiler, const char *source) {
  path place = folder();
  size_t length = strlen(place.text);
  uint64_t hash = wk_hash(wk_hash(0, compiler, strlen(compiler)), source, strlen(source));
  if (length) snprintf(place.text + length, NAME_BYTES, "/%s%016" PRIx64, prefix, hash);
  return place;
}

static bool next_is(FILE *file, const char *expected) {
  do {
    if (getc_unlocked(file) != (unsigned char)*expected) return false;
  } while (*expected++);
  return true;
}

/* A binary is code, so only a plain file that no other user could have written counts. */
static FILE *open_private(path place, struct stat *status) {
  int descriptor = open(place.text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (descriptor < 0) return NULL;
  bool is_private = fstat(descriptor, status) == 0 && S_ISREG(status->st_mode) &&
                    status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
  FILE *file = is_private ? fdopen(descriptor, "rb") : NULL;
  if (!file) close(descriptor);
  return file;
}

wk_bytes wk_disk_cache_read(const char *compiler, const char *source) {
  wk_bytes binary = {NULL, 0};
  struct stat status;
  FILE *file = open_private(file_for(compiler, source), &status);
  if (!file) return binary;
  header head;
  if (fread(&head, sizeof head, 1, file) == 1 && head.binary_bytes > 0 &&
      head.binary_bytes < (uint64_t)status.st_size && next_is(file, compiler) &&
      next_is(file, source))
    binary = (wk_bytes){malloc(head.binary_bytes), head.binary_bytes};
  if (binary.data && fread(binary.data, binary.size_bytes, 1, file) == 1 &&
      wk_hash(0, binary.data, binary.size_bytes) == head.checksum) {
    futimens(fileno(file), NULL);
  } else {
    free(binary.data);
    binary = (wk_bytes){NULL, 0};
  }
  fclose(file);
  return binary;
}

static void make_parents(path place) {
  for (char *slash = strchr(place.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(place.text, 0700);
    *slash = '/';
  }
}

static bool write_all(FILE *file, const char *compiler, const char *source, wk_bytes binary) {
  header head = {binary.size_bytes, wk_hash(0, binary.data, binary.size_bytes)};
  fwrite(&head, sizeof head, 1, file);
  fwrite(compiler, strlen(compiler) + 1, 1, file);
  fwrite(source, strlen(source) + 1, 1, file);
  fwrite(binary.data, binary.size_bytes, 1, file);
  bool written = !ferror(file);
  return fclose(file) == 0 && written;
}

void wk_disk_cache_write(const char *compiler, const char *source, wk_bytes binary) {
  path final = file_for(compiler, source);
  if (!final.text[0] || !binary.size_bytes) return;
  make_parents(final);
  path draft = final;
  snprintf(draft.text + strlen(draft.text), NAME_BYTES, ".XXXXXX");
  int descriptor = mkstemp(draft.text);
  if (descriptor < 0) return;
  FILE *file = fdopen(descriptor, "wb");
  if (!file) close(descriptor);
  if (!file || !write_all(file, compiler, source, binary) || rename(draft.text, final.text) != 0)
    unlink(draft.text);

  /* Listing the folder is slow, so it happens at a process's first write and seldom after. */
  static atomic_size_t written_bytes;
  size_t period = WK_DISK_CACHE_BYTES / 16;
  size_t size_bytes = binary.size_bytes + strlen(source);
  size_t before = atomic_fetch_add(&written_bytes, size_bytes);
  if (before == 0 || before / period != (before + size_bytes) / period)
    wk_disk_cache_trim(WK_DISK_CACHE_BYTES - period);
}

typedef struct entry {
  time_t used;
  size_t size_bytes;
  char name[NAME_BYTES];
} entry;

static int newest_first(const void *a, const void *b) {
  time_t first = ((const entry *)a)->used;
  time_t second = ((const entry *)b)->used;
  return (first < second) - (first > second);
}

static size_t list_entries(DIR *listing, entry **entries) {
  size_t count = 0;
  for (struct dirent *found; (found = readdir(listing));) {
    struct stat status;
    size_t length = strlen(found->d_name);
    if (strncmp(found->d_name, prefix, strlen(prefix)) != 0 || length >= NAME_BYTES ||
        fstatat(dirfd(listing), found->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
      continue;
    entry *grown = count % 1024 ? *entries : realloc(*entries, (count + 1024) * sizeof(entry));
    if (!grown) break;
    *entries = grown;
    grown[count] = (entry){status.st_mtime, (size_t)status.st_size, ""};
    memcpy(grown[count++].name, found->d_name, length);
  }
  return count;
}

void wk_disk_cache_trim(size_t limit_bytes) {
  DIR *listing = opendir(folder().text);
  if (!listing) return;
  entry *entries = NULL;
  size_t count = list_entries(listing, &entries);
  if (count) qsort(entries, count, sizeof(entry), newest_first);
  size_t total_bytes = 0;
  for (size_t i = 0; i < count; i++) {
    total_bytes += entries[i].size_bytes;
    if (total_bytes > limit_bytes) unlinkat(dirfd(listing), entries[i].name, 0);
  }
  free(entries);
  closedir(listing);
}

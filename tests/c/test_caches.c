/* The gpu backend's caches and limits, on a driver that only counts. */
#include "gpu/disk_cache.h"
#include "harness.h"
#include "recorder.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[] = "/tmp/wick-caches-XXXXXX";

static wk_device *fresh_device(wk_scope *s) {
  recorded = (recording){0};
  return recorder_open(s, &wk_text_metal_prelude, false);
}

static void add_number(wk_scope *s, wk_device *device, wk_dtype dtype, int64_t count) {
  wk_tensor *x = wk_empty(s, WK_DIMS(count), dtype, device, WK_FORMAT_NONE);
  wk_add(s, x, wk_tensor_number(s, wk_scalar_int(count)), wk_scalar_int(1));
}

static glob_t stored_files(void) {
  char pattern[64];
  snprintf(pattern, sizeof pattern, "%s/kernels/*", folder);
  glob_t files = {0};
  glob(pattern, 0, NULL, &files);
  return files;
}

static void shapes_and_scalars_share_a_kernel(void **state) {
  wk_disk_cache_trim(0);
  wk_device *device = fresh_device(*state);
  for (int64_t count = 1; count <= 300; count++)
    add_number(*state, device, WK_FLOAT32, count);
  assert_int_equal(recorded.compiled, 1);
  assert_int_equal(recorded.launched, 300);
}

static void the_least_recently_used_kernel_makes_room(void **state) {
  wk_disk_cache_trim(0);
  wk_device *device = fresh_device(*state);
  ((wk_gpu *)device)->kernels.capacity = 2;
  const wk_dtype turns[] = {WK_INT8, WK_INT16, WK_INT8, WK_INT32, WK_INT8, WK_INT16};
  for (int i = 0; i < WK_COUNT(turns); i++)
    add_number(*state, device, turns[i], 1);
  assert_int_equal(recorded.compiled, 3);
  assert_int_equal(recorded.loaded, 1);
  assert_int_equal(recorded.unloaded, 2);
}

static void a_damaged_file_is_compiled_again(void **state) {
  wk_disk_cache_trim(0);
  add_number(*state, fresh_device(*state), WK_FLOAT32, 1);
  glob_t files = stored_files();
  assert_int_equal(files.gl_pathc, 1);
  /* The size, the checksum, the source, and the binary. */
  const long places[] = {3, 9, 2000, -1};
  for (int i = 0; i < WK_COUNT(places); i++) {
    add_number(*state, fresh_device(*state), WK_FLOAT32, 1);
    assert_true(recorded.loaded == 1 && recorded.compiled == 0);
    FILE *file = fopen(files.gl_pathv[0], "r+b");
    fseek(file, places[i], places[i] < 0 ? SEEK_END : SEEK_SET);
    fputc(0x7f, file);
    fclose(file);
    add_number(*state, fresh_device(*state), WK_FLOAT32, 1);
    assert_true(recorded.loaded == 0 && recorded.compiled == 1);
  }
  globfree(&files);
}

static bool is_stored(const char *source, wk_bytes expected) {
  wk_bytes found = wk_disk_cache_read("compiler", source);
  if (!found.data) return false;
  if (found.size_bytes != expected.size_bytes ||
      memcmp(found.data, expected.data, found.size_bytes) != 0)
    abort(); /* this may be a child process */
  free(found.data);
  return true;
}

static void only_a_private_whole_file_is_read(void **state) {
  (void)state;
  wk_disk_cache_trim(0);
  wk_bytes binary = {(char[100]){1}, 100};
  wk_disk_cache_write("compiler", "source", binary);
  glob_t files = stored_files();
  const char *path = files.gl_pathv[0];
  struct stat status;
  assert_true(stat(path, &status) == 0 && !(status.st_mode & (S_IRWXG | S_IRWXO)));
  for (int harm = 0; harm < 4; harm++) {
    assert_true(is_stored("source", binary));
    if (harm == 0) assert_int_equal(chmod(path, 0666), 0);
    if (harm == 1) assert_int_equal(truncate(path, status.st_size - 1), 0);
    if (harm == 2) assert_int_equal(truncate(path, 0), 0);
    if (harm == 3) assert_int_equal(unlink(path) || mkfifo(path, 0600), 0);
    assert_false(is_stored("source", binary));
    wk_disk_cache_write("compiler", "source", binary);
  }
  globfree(&files);
}

static void a_full_or_unusable_folder_only_costs_a_compile(void **state) {
  wk_disk_cache_trim(0);
  struct rlimit usual;
  getrlimit(RLIMIT_FSIZE, &usual);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max});
  add_number(*state, fresh_device(*state), WK_FLOAT32, 1);
  setrlimit(RLIMIT_FSIZE, &usual);
  assert_true(recorded.compiled == 1 && recorded.launched == 1);
  assert_int_equal(stored_files().gl_pathc, 0);

  setenv("WICK_CACHE_DIR", "/dev/null/wick", true);
  add_number(*state, fresh_device(*state), WK_FLOAT32, 1);
  setenv("WICK_CACHE_DIR", folder, true);
  assert_true(recorded.compiled == 1 && recorded.launched == 1);
}

/* Gives how many reads found their file. */
static int write_read_and_trim(int process) {
  static char data[50000];
  int found = 0;
  for (int turn = 0; turn < 60; turn++) {
    char source[] = {(char)('a' + (turn + process) % 4), '\0'};
    wk_bytes binary = {memset(data, *source, sizeof data), sizeof data};
    found += is_stored(source, binary);
    wk_disk_cache_write("compiler", source, binary);
    if (turn % 16 == 0) wk_disk_cache_trim(2 * sizeof data);
  }
  return found;
}

static void processes_fill_the_disk_cache_at_once(void **state) {
  (void)state;
  enum { PROCESSES = 6 };
  for (int process = 0; process < PROCESSES; process++)
    if (fork() == 0) _exit(write_read_and_trim(process) ? 0 : 1);
  for (int process = 0, status = 1; process < PROCESSES; process++)
    assert_true(wait(&status) > 0 && status == 0);
}

static void the_disk_cache_is_trimmed_to_its_limit(void **state) {
  (void)state;
  wk_disk_cache_trim(0);
  char binary[1000] = {0};
  for (char source[] = "a"; *source < 'k'; source[0]++)
    wk_disk_cache_write("compiler", source, (wk_bytes){binary, sizeof binary});
  wk_disk_cache_trim(3500);
  glob_t files = stored_files();
  assert_int_equal(files.gl_pathc, 3);
  globfree(&files);
}

static void float64_is_a_capability(void **state) {
  wk_scope *s = *state;
  wk_device *device = fresh_device(s);
  wk_zeros(s, WK_DIMS(1), WK_FLOAT64, device);
  expect_failure(s, WK_ERROR_UNSUPPORTED, "the recorder has no float64: convert to float32");

  const double half = 0.5;
  wk_tensor *wide = wk_tensor_from_host(s, cpu_device(s), WK_FLOAT64, WK_DIMS(1), &half);
  wk_tensor *narrow = wk_to_copy(s, wide, WK_FLOAT32, device, false, WK_FORMAT_NONE);
  assert_true(wk_tensor_item(s, narrow).real == half);
  wk_mul(s, narrow, wide);
  expect_failure(s, WK_ERROR_VALUE, "`other` is on cpu:0 and another on recorder:0");
}

int main(void) {
  if (!mkdtemp(folder)) return 1;
  setenv("WICK_CACHE_DIR", folder, true);
  const struct CMUnitTest tests[] = {
      SCOPED(shapes_and_scalars_share_a_kernel),
      SCOPED(the_least_recently_used_kernel_makes_room),
      SCOPED(a_damaged_file_is_compiled_again),
      SCOPED(the_disk_cache_is_trimmed_to_its_limit),
      SCOPED(only_a_private_whole_file_is_read),
      SCOPED(a_full_or_unusable_folder_only_costs_a_compile),
      SCOPED(processes_fill_the_disk_cache_at_once),
      SCOPED(float64_is_a_capability),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  wk_disk_cache_trim(0);
  return failures || chdir(folder) || rmdir("kernels") || rmdir(folder);
}

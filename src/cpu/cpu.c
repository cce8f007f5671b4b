/* The device: memory, the choice of instruction set, and dispatch. */
#include "cpu/cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

wk_isa wk_cpu_isa;
static const char *instructions;

static bool alloc(wk_device *device, wk_buffer *buffer) {
  (void)device;
  bool huge = buffer->capacity_bytes >= HUGE_PAGE_BYTES;
  if (posix_memalign(&buffer->memory, huge ? HUGE_PAGE_BYTES : WK_LINE_BYTES,
                     buffer->capacity_bytes) != 0)
    return false;
#ifdef MADV_HUGEPAGE
  /* Streaming weights through small pages spends much of its time on address translation. */
  if (huge) madvise(buffer->memory, buffer->capacity_bytes, MADV_HUGEPAGE);
#endif
  buffer->address = (uintptr_t)buffer->memory;
  return true;
}

static void release(wk_device *device, wk_buffer *buffer) {
  (void)device;
  free(buffer->memory);
}

static void upload(wk_scope *s, wk_buffer *to, size_t offset_bytes, const void *data,
                   size_t size_bytes) {
  (void)s;
  memcpy((char *)to->memory + offset_bytes, data, size_bytes);
}

static void download(wk_scope *s, wk_buffer *from, size_t offset_bytes, void *data,
                     size_t size_bytes) {
  (void)s;
  memcpy(data, (char *)from->memory + offset_bytes, size_bytes);
}

static void submit(wk_scope *s, wk_device *device, const wk_command *command) {
  (void)device;
#define RUN(name, type)                                                                            \
  if (command->primitive == WK_PRIM_##name) wk_cpu_##name(s, &command->name);
  WK_PRIMITIVES(RUN)
}

static void wait_for_nothing(wk_scope *s, wk_device *device) {
  (void)s;
  (void)device;
}

/* Work is done as it is submitted, so a mark is only a time. */
struct wk_mark {
  struct timespec time;
};

static wk_mark *mark_now(wk_scope *s, wk_device *device) {
  (void)device;
  wk_mark *mark = wk_host_alloc(s, sizeof *mark);
  if (mark) clock_gettime(CLOCK_MONOTONIC, &mark->time);
  return mark;
}

static bool reach(wk_scope *s, wk_device *device, wk_mark *mark, bool wait) {
  (void)s, (void)device, (void)mark, (void)wait;
  return true;
}

static double seconds(wk_scope *s, wk_device *device, wk_mark *from, wk_mark *to) {
  (void)s, (void)device;
  return (double)(to->time.tv_sec - from->time.tv_sec) +
         (double)(to->time.tv_nsec - from->time.tv_nsec) * 1e-9;
}

static void unmark(wk_device *device, wk_mark *mark) {
  (void)device;
  free(mark);
}

static const wk_backend backend = {alloc,
                                   release,
                                   upload,
                                   download,
                                   submit,
                                   wait_for_nothing,
                                   mark_now,
                                   reach,
                                   seconds,
                                   unmark,
                                   .convey = wk_cpu_convey};
wk_device wk_cpu = {.backend = &backend, .driver = "cpu", .is_host = true, .has_float64 = true};

/* The best that the processor has, or that WICK_CPU_ISA allows. NULL if that is no known name. */
static const char *choose_instructions(void) {
  const char *cap = getenv("WICK_CPU_ISA");
  if (!cap || !*cap) cap = "avx512";
  bool allows_avx512 = strcmp(cap, "avx512") == 0;
  bool allows_avx2 = allows_avx512 || strcmp(cap, "avx2") == 0;
  if (!allows_avx2 && strcmp(cap, "baseline") != 0) return NULL;
#if defined(__x86_64__)
  if (allows_avx512 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq")) {
    wk_cpu_isa = WK_ISA_AVX512;
    return "avx512";
  }
  if (allows_avx2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    wk_cpu_isa = WK_ISA_AVX2;
    return "avx2";
  }
#endif
  wk_cpu_isa = WK_ISA_BASELINE;
  return "baseline";
}

static void start(void) {
  instructions = choose_instructions();
  if (!instructions) return;
  snprintf(wk_cpu.name, sizeof wk_cpu.name, "host CPU, %s", instructions);
  wk_device_init(&wk_cpu, (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE),
                 SIZE_MAX);
}

void wk_cpu_set_plain(bool is_plain) {
  wk_cpu.is_plain = is_plain;
  choose_instructions();
  if (is_plain) wk_cpu_isa = WK_ISA_BASELINE;
  wk_device_took(&wk_cpu, wk_cpu_isa == WK_ISA_BASELINE ? NULL : instructions);
}

wk_device *wk_cpu_open(wk_scope *s) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  if (!instructions) wk_fail(s, WK_ERROR_DEVICE, "WICK_CPU_ISA must be avx512, avx2 or baseline");
  return wk_ok(s) ? &wk_cpu : NULL;
}

wk_buffer *wk_buffer_borrow(wk_scope *s, void *data, size_t size_bytes) {
  return wk_buffer_adopt(s, wk_cpu_open(s), (uintptr_t)data, size_bytes);
}

#include "faults.h"

#include "cpu/cpu.h"
#include "gpu/gpu.h"
#include "gpu/hash.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
  atomic_bool is_armed;
  fault_kind kind;
  int64_t first, end;
  atomic_llong attempts;
} plan;

static bool strikes(fault_kind kind) {
  if (!plan.is_armed || kind != plan.kind) return false;
  int64_t attempt = plan.attempts++;
  return attempt >= plan.first && attempt < plan.end;
}

void faults_arm(fault_kind kind, int64_t passing, bool persists) {
  int failures = kind == DEVICE_ALLOCATION ? 2 : 1; /* the allocator tries a second time */
  plan.kind = kind;
  plan.first = passing;
  plan.end = persists ? INT64_MAX : passing + failures;
  plan.attempts = 0;
  plan.is_armed = true;
}

int64_t faults_disarm(void) {
  plan.is_armed = false;
  return plan.attempts;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names */
#define WRAP(type, name, failure, parameters, arguments)                                           \
  type __real_##name parameters;                                                                   \
  type __wrap_##name parameters {                                                                  \
    return strikes(HOST_ALLOCATION) ? (errno = ENOMEM, failure) : __real_##name arguments;         \
  }
WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(int, posix_memalign, ENOMEM, (void **to, size_t alignment, size_t size), (to, alignment, size))
WRAP(FILE *, open_memstream, NULL, (char **text, size_t *size), (text, size))

/* So that no thread keeps its work space, and each op has to ask for it. */
int __wrap_pthread_setspecific(pthread_key_t key, const void *value) {
  (void)key, (void)value;
  return ENOMEM;
}
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */

static wk_gpu *gpu;
static wk_backend real_backend;
static wk_driver real_driver;
static int live_kernels;

static bool alloc(wk_device *device, wk_buffer *buffer) {
  return !strikes(DEVICE_ALLOCATION) && real_backend.alloc(device, buffer);
}

/* A real compiler is slow, so it sees each source once, and with no fault. */
static wk_compiled *compile_once(wk_scope *s, wk_context *context, const char *source,
                                 const char *entry) {
  enum { SLOTS = 1 << 16 };
  static uint64_t hashes[SLOTS];
  static wk_compiled *kernels[SLOTS];
  uint64_t hash = wk_hash(0, source, strlen(source));
  size_t slot = hash % SLOTS;
  while (kernels[slot] && hashes[slot] != hash)
    slot = (slot + 1) % SLOTS;
  if (kernels[slot]) return kernels[slot];
  wk_bytes binary = {NULL, 0};
  bool was_armed = atomic_exchange(&plan.is_armed, false);
  kernels[slot] = real_driver.compile(s, context, source, entry, &binary);
  plan.is_armed = was_armed;
  hashes[slot] = hash;
  free(binary.data);
  return kernels[slot];
}

static wk_compiled *compile(wk_scope *s, wk_context *context, const char *source, const char *entry,
                            wk_bytes *binary) {
  (void)binary;
  if (strikes(COMPILE)) wk_fail(s, WK_ERROR_DEVICE, "a planted fault in a compile");
  wk_compiled *kernel = wk_ok(s) ? compile_once(s, context, source, entry) : NULL;
  live_kernels += kernel != NULL;
  return kernel;
}

static void unload(wk_context *context, wk_compiled *kernel) {
  (void)context, (void)kernel;
  live_kernels--;
}

static void launch(wk_scope *s, wk_context *context, wk_compiled *kernel, const wk_launch *launch) {
  if (strikes(LAUNCH))
    wk_fail(s, WK_ERROR_DEVICE, "a planted fault in a launch");
  else
    real_driver.launch(s, context, kernel, launch);
}

void faults_install(wk_device *device) {
  static wk_backend backend;
  static wk_driver driver;
  backend = real_backend = *device->backend;
  backend.alloc = alloc;
  device->backend = &backend;
  if (device == &wk_cpu) return;
  gpu = (wk_gpu *)device;
  driver = real_driver = *gpu->driver;
  driver.compile = compile;
  driver.load = NULL;
  driver.unload = unload;
  driver.launch = launch;
  gpu->driver = &driver;
}

void faults_forget_kernels(void) {
  if (gpu) wk_gpu_trim_kernels(gpu, 0);
}

int faults_lost_kernels(void) {
  return gpu ? live_kernels - gpu->kernels.count : 0;
}

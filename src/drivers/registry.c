/* Finds drivers by name, and keeps the devices that have been opened. */
#include "cpu/cpu.h"
#include "drivers/drivers.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_DEVICES = 64 };

typedef struct entry {
  const char *name;
  const wk_driver *driver; /* NULL for the cpu */
  wk_device *_Atomic devices[MAX_DEVICES];
} entry;

enum { METAL, CUDA, OPENCL, CPU, ENTRY_COUNT };
static entry entries[ENTRY_COUNT] = {
    [METAL] = {.name = "metal", .driver = &wk_metal_driver},
    [CUDA] = {.name = "cuda", .driver = &wk_cuda_driver},
    [OPENCL] = {.name = "opencl", .driver = &wk_opencl_driver},
    [CPU] = {.name = "cpu"},
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* over starting and opening */

const char *wk_driver_name(int index) {
  return index >= 0 && index < ENTRY_COUNT ? entries[index].name : NULL;
}

static entry *find(wk_scope *s, const char *name, const char *what) {
  for (int i = 0; i < ENTRY_COUNT; i++)
    if (strcmp(entries[i].name, name) == 0) return &entries[i];
  wk_fail(s, WK_ERROR_VALUE, "%s must be metal, cuda, opencl or cpu, got \"%s\"", what, name);
  return NULL;
}

static int count_devices(wk_scope *s, const entry *e, int *gpus) {
  *gpus = 0;
  if (!e->driver) return wk_cpu_open(s) ? 1 : 0;
  pthread_mutex_lock(&lock);
  int count = e->driver->count(s, gpus);
  pthread_mutex_unlock(&lock);
  return wk_ok(s) ? (int)wk_lesser(count, MAX_DEVICES) : 0;
}

static entry *first_with_a_gpu(void) {
  static entry *_Atomic found;
  for (entry *e = entries; !found; e++) {
    wk_scope trial = {WK_OK}; /* on the stack, lest a shortage of memory pass for a lack of GPUs */
    int gpus = 0;
    if (e == &entries[CPU] || (count_devices(&trial, e, &gpus) && gpus)) found = e;
  }
  return found;
}

static entry *choose(wk_scope *s, const char *name) {
  if (!wk_ok(s)) return NULL;
  if (name) return find(s, name, "a driver");
  const char *setting = getenv("WICK_DEVICE");
  return setting && *setting ? find(s, setting, "WICK_DEVICE") : first_with_a_gpu();
}

const char *wk_driver_default(wk_scope *s) {
  const entry *e = choose(s, NULL);
  return e ? e->name : NULL;
}

int wk_device_count(wk_scope *s, const char *driver) {
  const entry *e = choose(s, driver);
  int gpus = 0;
  return e ? count_devices(s, e, &gpus) : 0;
}

wk_device *wk_device_get(wk_scope *s, const char *driver, int index) {
  entry *e = choose(s, driver);
  if (!e) return NULL;
  if (index >= 0 && index < MAX_DEVICES && e->devices[index]) return e->devices[index];

  int count = wk_device_count(s, e->name);
  if (index < 0 || index >= count) {
    wk_fail(s, WK_ERROR_DEVICE, "there is no device %d: the %s driver has %d", index, e->name,
            count);
    return NULL;
  }
  pthread_mutex_lock(&lock);
  if (!e->devices[index])
    e->devices[index] = e->driver ? wk_gpu_open(s, e->driver, index) : wk_cpu_open(s);
  pthread_mutex_unlock(&lock);
  return e->devices[index];
}

/* Loaded kernels by variant. When the cache is full, the one used longest ago makes room. */
#include "gpu/disk_cache.h"
#include "gpu/gpu.h"
#include "gpu/hash.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct wk_cached_kernel {
  wk_variant variant;
  wk_compiled *kernel;
  uint64_t used;
  struct wk_cached_kernel *next;
} cached;

wk_compiled *wk_gpu_build(wk_scope *s, wk_gpu *gpu, const char *source, const char *entry) {
  const wk_driver *driver = gpu->driver;
  wk_bytes binary = {NULL, 0};
  if (driver->load) binary = wk_disk_cache_read(gpu->facts.compiler, source);
  wk_compiled *kernel = binary.data ? driver->load(gpu->context, binary, entry) : NULL;
  free(binary.data);
  if (kernel) return kernel;

  binary = (wk_bytes){NULL, 0};
  kernel = driver->compile(s, gpu->context, source, entry, &binary);
  if (kernel && binary.data) wk_disk_cache_write(gpu->facts.compiler, source, binary);
  free(binary.data);
  return kernel;
}

static wk_compiled *build(wk_scope *s, wk_gpu *gpu, const wk_variant *variant) {
  char *source = wk_variant_source(s, variant, gpu->driver->prelude);
  if (!source) return NULL;
  char entry[64];
  snprintf(entry, sizeof entry, "%s_kernel", variant->kernel->name);
  wk_compiled *kernel = wk_gpu_build(s, gpu, source, entry);
  free(source);
  return kernel;
}

static void evict_oldest(wk_gpu *gpu) {
  cached **oldest = NULL;
  for (int slot = 0; slot < WK_KERNEL_SLOTS; slot++)
    for (cached **link = &gpu->kernels.slots[slot]; *link; link = &(*link)->next)
      if (!oldest || (*link)->used < (*oldest)->used) oldest = link;
  if (!oldest) return;
  cached *victim = *oldest;
  *oldest = victim->next;
  gpu->kernels.count--;
  gpu->kernels.evictions++;
  gpu->driver->unload(gpu->context, victim->kernel);
  free(victim);
}

void wk_gpu_trim_kernels(wk_gpu *gpu, int most) {
  while (gpu->kernels.count > most)
    evict_oldest(gpu);
}

wk_compiled *wk_gpu_kernel(wk_scope *s, wk_gpu *gpu, const wk_variant *variant) {
  wk_kernel_cache *cache = &gpu->kernels;
  cached **slot = &cache->slots[wk_hash(0, variant, sizeof *variant) % WK_KERNEL_SLOTS];
  for (cached *found = *slot; found; found = found->next) {
    if (memcmp(&found->variant, variant, sizeof *variant) != 0) continue;
    found->used = ++cache->clock;
    return found->kernel;
  }

  wk_gpu_trim_kernels(gpu, cache->capacity - 1);
  cached *fresh = wk_host_alloc(s, sizeof *fresh);
  wk_compiled *kernel = fresh ? build(s, gpu, variant) : NULL;
  if (!kernel) {
    free(fresh);
    return NULL;
  }
  *fresh = (cached){*variant, kernel, ++cache->clock, *slot};
  *slot = fresh;
  cache->count++;
  return kernel;
}

/* `dump_kernels FOLDER` writes the kernels of the self-test as FOLDER/<number>-<entry>.cu, and
 * compiles each to a .cubin if NVRTC is installed. That needs no GPU. */
#include "drivers/cuda/cuda.h"
#include "recorder.h"
#include "workloads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NO_NVRTC = 77, NEWEST_CUDA = 15 };

static const char *folder;
static bool has_nvrtc;

static void save(wk_scope *s, const char *entry, const char *suffix, const void *data,
                 size_t size_bytes) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%03d-%s.%s", folder, recorded.compiled, entry, suffix);
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(data, size_bytes, 1, file) != 1)
    wk_fail(s, WK_ERROR_FILE, "cannot write %s", path);
  if (file) fclose(file);
}

/* Turing has no instruction for bfloat16 and Hopper has, so the two take turns. The driver's own
 * kernels get the oldest card that they serve. */
static int architecture_for(const char *entry) {
  if (strstr(entry, "_wgmma_")) return 90;
  if (strstr(entry, "_mma_")) return 80;
  return recorded.compiled % 4 ? 90 : 75;
}

static void save_kernel(wk_scope *s, const char *source, const char *entry) {
  save(s, entry, "cu", source, strlen(source));
  if (!has_nvrtc) return;
  wk_bytes binary = wk_nvrtc_compile(s, source, entry, architecture_for(entry));
  if (wk_ok(s)) save(s, entry, "cubin", binary.data, binary.size_bytes);
  free(binary.data);
}

static wk_context hopper = {
    .architecture = 90, .processor_count = 132, .max_group_bytes = 227 << 10};

/* What the cuda driver would choose on an H100, less the part that needs the card. */
static wk_attention_tiling attention_on_hopper(wk_context *context,
                                               const wk_attention_command *command) {
  (void)context;
  wk_attention_tiling tiling = wk_cuda_attention(&hopper, command);
  tiling.prepare = NULL;
  return tiling;
}

static wk_attention_tiling gradient_on_hopper(wk_context *context,
                                              const wk_attention_gradient_command *command,
                                              bool of_keys) {
  (void)context;
  return wk_cuda_attention_gradient(&hopper, command, of_keys);
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  folder = argv[1];
  recorded.on_compile = save_kernel;
  recorded.attention = attention_on_hopper;
  recorded.attention_gradient = gradient_on_hopper;
  wk_scope *s = wk_scope_open();
  has_nvrtc = wk_nvrtc_start(s, NEWEST_CUDA);
  wk_scope_clear(s);

  wk_device *device = recorder_open(s, &wk_text_cuda_prelude, true);
  workload work;
  for (int is_plain = 0; is_plain < 2; is_plain++) {
    device->is_plain = is_plain;
    for (int i = 0; workload_at(i, &work); i++)
      if (strcmp(work.subject, "queue") != 0) work.run(s, device, work.dtype, work.sizes);
  }
  bool ok = wk_ok(s);
  if (!ok) fprintf(stderr, "%s\n", wk_scope_message(s));
  wk_scope_close(s);
  return !ok ? 1 : has_nvrtc ? 0 : NO_NVRTC;
}

/* Makes the kernels of every workload and every formula, for a language that cannot run here.
 *
 *   dump_kernels metal FOLDER   writes each as FOLDER/<number>-<entry>.metal
 *   dump_kernels cuda FOLDER    compiles each with NVRTC, to FOLDER/<number>-<entry>.cubin */
#include "drivers/cuda/cuda.h"
#include "prim/prim.h"
#include "recorder.h"
#include "workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NO_NVRTC = 77, NEWEST_CUDA = 15 };

static const char *folder;

static void save(wk_scope *s, const char *entry, const char *suffix, const void *data,
                 size_t size_bytes) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%03d-%s.%s", folder, recorded.compiled, entry, suffix);
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(data, size_bytes, 1, file) != 1)
    wk_fail(s, WK_ERROR_FILE, "cannot write %s", path);
  if (file) fclose(file);
}

static void save_source(wk_scope *s, const char *source, const char *entry) {
  save(s, entry, "metal", source, strlen(source));
}

/* Turing has no instruction for bfloat16 and Hopper has, so the two take turns. */
static void save_binary(wk_scope *s, const char *source, const char *entry) {
  wk_bytes binary = wk_nvrtc_compile(s, source, entry, recorded.compiled % 4 ? 90 : 75);
  if (wk_ok(s)) save(s, entry, "cubin", binary.data, binary.size_bytes);
  free(binary.data);
}

/* Each formula in each class of dtype. The dtypes of a class take turns. */
static void map_every_formula(wk_scope *s, wk_device *device) {
  static const wk_dtype dtypes[WK_CLASS_COUNT][4] = {
      {WK_BOOL, WK_BOOL, WK_BOOL, WK_BOOL},
      {WK_INT64, WK_UINT8, WK_INT32, WK_INT16},
      {WK_FLOAT32, WK_BFLOAT16, WK_FLOAT16, WK_FLOAT64},
      {WK_COMPLEX64, WK_COMPLEX128, WK_COMPLEX64, WK_COMPLEX64},
  };
  for (wk_formula formula = 0; formula < WK_FORMULA_COUNT; formula++) {
    for (wk_class class = 0; class < WK_CLASS_COUNT; class ++) {
      if (!wk_formulas[formula].text[class]) continue;
      wk_dtype dtype = dtypes[class][formula % 4];
      if (!wk_device_has_dtype(device, dtype)) dtype = dtypes[class][0];
      wk_terms terms = {0};
      int x = wk_term(&terms, wk_new(s, device, dtype, WK_DIMS(3)), dtype);
      int number = wk_term(&terms, wk_tensor_number(s, wk_scalar_int(1)), dtype);
      wk_tensor *out = wk_new(s, device, wk_formula_result(formula, dtype), WK_DIMS(3));
      wk_prim_map(s, out, &terms, wk_apply(s, &terms, formula, dtype, x, number, x));
    }
  }
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  bool metal = strcmp(argv[1], "metal") == 0;
  folder = argv[2];
  recorded.on_compile = metal ? save_source : save_binary;
  wk_scope *s = wk_scope_open();
  if (!metal && !wk_nvrtc_start(s, NEWEST_CUDA)) return NO_NVRTC;

  wk_device *device =
      recorder_open(s, metal ? &wk_text_metal_prelude : &wk_text_cuda_prelude, !metal);
  for (const workload *work = workloads; work->name; work++)
    if (wk_device_has_dtype(device, work->dtype)) work->run(s, device, work->dtype, work->sizes);
  map_every_formula(s, device);
  bool ok = wk_ok(s);
  if (!ok) fprintf(stderr, "%s\n", wk_scope_message(s));
  wk_scope_close(s);
  return !ok;
}

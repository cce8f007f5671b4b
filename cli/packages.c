#include "packages.h"

#include "escape.h"
#include "figures.h"

#include <wick/aoti.h>
#include <wick/wick.h>

#ifdef WK_HAS_SHIM
wk_tensors run_package(wk_scope *s, wk_pool *pool, wk_device *device, const char *path,
                       named_tensors inputs) {
  wk_aoti_model *model = wk_aoti_load(s, device, path, NULL);
  int count = wk_aoti_output_count(model);
  wk_tensor **outputs =
      wk_pool_alloc(s, pool, (size_t)count + (size_t)inputs.count, sizeof(wk_tensor *));
  if (wk_ok(s)) {
    wk_tensor **placed = outputs + count;
    for (int i = 0; i < inputs.count; i++)
      placed[i] = wk_to_copy(s, inputs.items[i].tensor, WK_DTYPE_NONE, wk_aoti_device(model), false,
                             WK_FORMAT_CONTIGUOUS);
    wk_aoti_run(s, model, (wk_tensors){placed, inputs.count}, outputs, count);
    wk_device_wait(s, wk_aoti_device(model));
  }
  wk_aoti_destroy(model);
  return (wk_tensors){outputs, wk_ok(s) ? count : 0};
}
#else
wk_tensors run_package(wk_scope *s, wk_pool *pool, wk_device *device, const char *path,
                       named_tensors inputs) {
  (void)pool, (void)device, (void)path, (void)inputs;
  wk_fail(s, WK_ERROR_UNSUPPORTED,
          "this wick was built with no C++ compiler, so it runs no AOTInductor package");
  return (wk_tensors){0};
}
#endif

static void print_fact(const char *heading, const char *fact) {
  if (!*fact) return;
  printf("%-14s", heading);
  print_name(stdout, fact, 0);
  putchar('\n');
}

void print_package(wk_scope *s, const char *path) {
  wk_package package = wk_package_open(s, path, NULL);
  if (wk_ok(s)) {
    puts("An AOTInductor package. It is native code, which was not loaded. Run it only if you "
         "trust it.\n");
    print_fact("model", package.name);
    print_fact("device", package.device);
    print_fact("capability", package.capability);
    print_fact("platform", package.platform);
    print_fact("machine", package.machine);
    print_fact("instructions", package.instructions);
    print_fact("size", show_bytes(package.library.size_bytes + package.weights.size_bytes).text);
    wk_member names = wk_package_names(&package);
    const char *heading = "calls";
    for (const char *name = NULL; (name = wk_package_next_name(names, name));) {
      if (strncmp(name, "aoti_torch_", strlen("aoti_torch_")) != 0) continue;
      print_fact(heading, name);
      heading = "";
    }
  }
  wk_package_close(&package);
}

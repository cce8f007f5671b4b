/* `wick run`: one run of a model, from files to a file. */
#include "commands.h"
#include "inputs.h"
#include "output_file.h"
#include "packages.h"
#include "progress.h"

#include <wick/device.h>

/* An output that is None is left out, and the others keep their numbers. */
static named_tensors name_outputs(wk_scope *s, wk_pool *pool, wk_tensors outputs) {
  enum { NAME_BYTES = 24 };
  named_tensors named = {wk_pool_alloc(s, pool, (size_t)outputs.count, sizeof(named_tensor))};
  char *names = wk_pool_alloc(s, pool, (size_t)outputs.count, NAME_BYTES);
  for (int i = 0; i < outputs.count && wk_ok(s); i++, names += NAME_BYTES) {
    snprintf(names, NAME_BYTES, "output%d", i);
    if (outputs.values[i]) named.items[named.count++] = (named_tensor){names, outputs.values[i]};
  }
  return named;
}

static wk_tensors run_program(wk_scope *s, wk_pool *pool, wk_device *device, const char *path,
                              named_tensors given) {
  wk_program *program = load_with_progress(s, device, path);
  if (!program) return (wk_tensors){0};
  int count = output_count(program);
  wk_tensors inputs = match_inputs(s, pool, program, given);
  wk_tensor **outputs = wk_pool_alloc(s, pool, (size_t)count, sizeof(wk_tensor *));
  wk_program_run(s, program, inputs, outputs, count);
  wk_device_wait(s, device);
  wk_program_destroy(program);
  return (wk_tensors){outputs, count};
}

static int run(wk_scope *s, const arguments *given) {
  const char *path = model_path(s, given, true);
  const char *output_path = option_text(given, "-o");
  if (!output_path) wk_fail(s, WK_ERROR_VALUE, "expected -o and a file for the outputs");
  bool is_package = wk_ok(s) && wk_is_package(path);
  bool leaves_choice = is_package && !option_text(given, "--device");
  wk_device *device = leaves_choice ? NULL : option_device(s, given, NULL);
  if (!wk_ok(s)) return early_status(s);

  wk_pool pool = {0};
  check_writable(s, output_path);
  named_tensors inputs = read_inputs(s, &pool, given->words + 1, given->count - 1);
  wk_tensors outputs = (is_package ? run_package : run_program)(s, &pool, device, path, inputs);
  if (wk_ok(s)) write_safetensors(s, output_path, name_outputs(s, &pool, outputs));
  wk_pool_free(&pool);
  return SUCCESS;
}

const subcommand run_command = {
    "run",
    "MODEL.pt2 INPUT... -o OUT.safetensors [--device D]",
    "run an exported model once",
    "  MODEL.pt2        from torch.export, or an AOTInductor package, which is native code\n"
    "  INPUT            a .npy file, a .safetensors file, or a number. A tensor that has an\n"
    "                   input's name goes to that input. The others fill the rest in order,\n"
    "                   those of one file sorted by name. `wick inspect` lists the inputs\n"
    "  -o FILE          gets output0, output1 and so on. A failed run leaves it as it was\n" //
    DEVICE_HELP,
    {"-o", "--device"},
    run,
};

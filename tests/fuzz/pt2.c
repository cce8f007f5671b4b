/* Loads a .pt2 file, and runs it: recorded, replayed, with other sizes and watched, or op by op. */
#include "fuzz.h"
#include "graphs/graphs.h"
#include "program/watch.h"

#include <string.h>

enum { MOST_PORTS = 16 };

static void run(wk_scope *s, wk_program *program, int64_t size) {
  wk_frame frame = wk_frame_open(s);
  wk_device *device = rationed_device(s);
  wk_tensor *inputs[MOST_PORTS];
  wk_tensor *outputs[MOST_PORTS];
  int input_count = 0;
  int output_count = 0;
  for (; input_count < MOST_PORTS && wk_program_input(program, input_count); input_count++)
    inputs[input_count] = input_for(s, device, wk_program_input(program, input_count), size);
  while (output_count < MOST_PORTS && wk_program_output(program, output_count))
    output_count++;
  wk_program_run(s, program, (wk_tensors){inputs, input_count}, outputs, output_count);
  for (int i = 0; i < output_count; i++)
    if (outputs[i]) wk_to_copy(s, outputs[i], WK_DTYPE_NONE, NULL, false, WK_FORMAT_NONE);
  wk_device_wait(s, device);
  wk_scope_clear(s);
  wk_frame_close(s, frame, NULL);
}

static void see(void *context, const wk_sighting *sighting) {
  (void)context;
  fuzz_require(strlen(sighting->op) && strlen(sighting->primitive), "a kernel has its names");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes) {
  wk_program_options options = {.skipped_passes = size_bytes % 4 ? 0 : WK_PASS_REPLAY,
                                .find_storage = any_storage};
  uint8_t *file = file_of(data, &size_bytes, "", 0);
  wk_scope *s = wk_scope_open();
  wk_device *device = rationed_device(s);
  wk_program *program = wk_program_load_memory(s, device, file, size_bytes, &options);
  fuzz_require(program ? wk_ok(s) : *wk_scope_message(s) != 0,
               "a load gives a program or a reason");
  if (program) {
    wk_program_extra(program, "note", NULL);
    run(s, program, 4);
    run(s, program, 4);
    wk_program_reset(s, program);
    wk_program_watch(program, &(wk_watcher){see});
    run(s, program, 1);
  }
  wk_program_destroy(program);
  wk_scope_close(s);
  fuzz_require(!holds_buffers(device), "no buffer is left");
  free(file);
  return 0;
}

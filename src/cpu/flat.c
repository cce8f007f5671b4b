/* Flat kernels. */
#include "cpu/cpu.h"
#include "cpu/flat_loops.h"

static void run_flat(const void *context, int64_t begin, int64_t end, char *scratch) {
  (void)scratch;
  const wk_flat_command *flat = context;
  char *operands[WK_FLAT_OPERANDS];
  for (int i = 0; i < WK_FLAT_OPERANDS; i++)
    operands[i] = flat->operands[i].buffer ? wk_address(flat->operands[i], 0) : NULL;
  WK_LOOPS(wk_flat_loops)->of[flat->dtype][flat->kernel](&flat->args, operands, begin, end);
}

void wk_cpu_flat(wk_scope *s, const wk_flat_command *command) {
  wk_cpu_run(s, (wk_job){run_flat, command, command->count, .cost = 64});
}

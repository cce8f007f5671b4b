/* A language model inside a C program: `embed MODEL.pt2 ID...` continues the ids greedily. The
 * model comes from torch_wick.export_llm(). */
#include <stdio.h>
#include <stdlib.h>
#include <wick/wick.h>

enum { NEW_TOKENS = 16 };

/* The program keeps its KV cache between runs, so each gets only the newest token. */
static int64_t predict(wk_scope *s, wk_program *model, int64_t token, int64_t position) {
  wk_device *device = wk_program_device(model);
  wk_frame frame = wk_frame_open(s);
  wk_tensor *ids = wk_tensor_from_host(s, device, WK_INT64, WK_DIMS(1, 1), &token);
  wk_tensor *positions = wk_tensor_from_host(s, device, WK_INT64, WK_DIMS(1), &position);
  wk_tensor *logits = NULL;
  wk_program_run(s, model, WK_TENSORS(ids, positions), &logits, 1);
  int64_t best = wk_tensor_item(s, wk_argmax(s, logits, WK_NO_SCALAR, false)).integer;
  wk_frame_close(s, frame, NULL);
  return best;
}

int main(int argc, char **argv) {
  if (argc < 3) {
    fputs("usage: embed MODEL.pt2 ID...\n", stderr);
    return 2;
  }
  wk_scope *s = wk_scope_open();
  wk_program *model = wk_program_load(s, NULL, argv[1], NULL);

  int prompt_count = argc - 2;
  int64_t token = 0;
  for (int i = 0; i < prompt_count + NEW_TOKENS - 1 && wk_ok(s); i++) {
    token = predict(s, model, i < prompt_count ? strtoll(argv[2 + i], NULL, 10) : token, i);
    if (i >= prompt_count - 1 && wk_ok(s)) printf("%lld\n", (long long)token);
  }

  bool ok = wk_ok(s);
  if (!ok) fprintf(stderr, "%s\n", wk_scope_message(s));
  wk_program_destroy(model);
  wk_scope_close(s);
  return !ok;
}

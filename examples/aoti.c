/* Runs an AOTInductor package of one float32 matrix, and prints its result. */
#include <stdio.h>
#include <wick/aoti.h>
#include <wick/wick.h>

int main(int argc, char **argv) {
  if (argc != 2) return fprintf(stderr, "usage: %s PACKAGE.pt2\n", argv[0]), 2;
  wk_scope *s = wk_scope_open();
  wk_aoti_model *model = wk_aoti_load(s, NULL, argv[1], NULL);

  const float rows[2][3] = {{1, 2, 3}, {4, 5, 6}};
  wk_tensor *x = wk_tensor_from_host(s, wk_aoti_device(model), WK_FLOAT32, WK_DIMS(2, 3), rows);
  wk_tensor *y = NULL;
  wk_aoti_run(s, model, WK_TENSORS(x), &y, 1);

  float result[2][2] = {0};
  wk_tensor_to_host(s, y, result, sizeof result);
  bool is_ok = wk_ok(s);
  if (is_ok)
    printf("%g %g\n%g %g\n", result[0][0], result[0][1], result[1][0], result[1][1]);
  else
    fprintf(stderr, "%s\n", wk_scope_message(s));
  wk_aoti_destroy(model);
  wk_scope_close(s);
  return !is_ok;
}

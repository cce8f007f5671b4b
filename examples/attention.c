/* One step of causal self-attention, from C, on the best device present. */
#include <stdio.h>
#include <wick/wick.h>

int main(void) {
  wk_scope *s = wk_scope_open();
  wk_device *device = wk_device_get(s, NULL, 0);

  const float tokens[3][2] = {{1, 0}, {0, 1}, {1, 1}};
  const float weights[2][2] = {{2, 0}, {0, -1}};
  wk_tensor *x = wk_tensor_from_host(s, device, WK_FLOAT32, WK_DIMS(3, 2), tokens);
  wk_tensor *w = wk_tensor_from_host(s, device, WK_FLOAT32, WK_DIMS(2, 2), weights);

  /* The scope owns every result and keeps the first error, so calls nest with no checks. */
  wk_tensor *mixed = wk_scaled_dot_product_attention(s, x, x, wk_linear(s, x, w, NULL), NULL, 0,
                                                     true, WK_NO_SCALAR, false);
  float result[3][2];
  wk_tensor_to_host(s, wk_silu(s, mixed), result, sizeof result);

  bool ok = wk_ok(s);
  if (ok) {
    printf("on %s\n", wk_device_name(device));
    for (int i = 0; i < 3; i++)
      printf("%8.4f %8.4f\n", result[i][0], result[i][1]);
  } else {
    fprintf(stderr, "%s\n", wk_scope_message(s));
  }
  wk_scope_close(s);
  return !ok;
}

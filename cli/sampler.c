#include "sampler.h"

#include "ops/ops.h"

#include <float.h>
#include <math.h>

/* The shift and the bounds keep every temperature from giving inf - inf or 0 * inf. */
static wk_tensor *probabilities(wk_scope *s, wk_tensor *logits, double temperature) {
  logits = wk_cast(s, logits, WK_FLOAT32);
  wk_tensor *shifted = wk_sub(s, logits, wk_amax(s, logits, WK_DIMS(1), true), WK_ONE);
  double coldness = fmin(fmax(1 / temperature, FLT_MIN), FLT_MAX);
  return wk_softmax(s, wk_mul(s, shifted, wk_float(s, coldness)), 1, false);
}

/* A token stays if those before it, which are likelier, hold less than `top_p`. */
static wk_tensor *without_tail(wk_scope *s, wk_tensor *falling, double top_p) {
  wk_tensor *before = wk_sub(s, wk_cumsum(s, falling, 1, WK_DTYPE_NONE), falling, WK_ONE);
  return wk_mul(s, falling, wk_lt(s, before, wk_float(s, fmax(top_p, FLT_MIN))));
}

/* The race that multinomial runs, without its check of the weights, which would wait. */
static wk_tensor *speeds(wk_scope *s, wk_tensor *weights, wk_generator *generator) {
  wk_tensor *times = wk_new(s, weights->device, WK_FLOAT32, wk_sizes(weights));
  return wk_div(s, weights, wk_exponential_(s, times, 1, generator));
}

void sample(wk_scope *s, const sampler *how, wk_tensor *logits, wk_tensor *token) {
  if (how->temperature == 0) {
    wk_argmax_out(s, token, logits, WK_ONE, true);
    return;
  }
  wk_tensor *weights = probabilities(s, logits, how->temperature);
  if (how->top_p == 1) {
    wk_argmax_out(s, token, speeds(s, weights, how->generator), WK_ONE, true);
    return;
  }
  wk_pair falling = wk_sort(s, weights, true, 1, true);
  weights = without_tail(s, falling.first, how->top_p);
  wk_tensor *winner = wk_argmax(s, speeds(s, weights, how->generator), WK_ONE, true);
  wk_gather_out(s, token, falling.second, 1, winner, false);
}

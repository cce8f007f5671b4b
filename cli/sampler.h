/* Choosing a token from logits, on their device, with no read by the host. */
#pragma once

#include "core/tensor.h"

typedef struct sampler {
  double temperature; /* 0 takes the likeliest */
  double top_p; /* the share of the probability that the likeliest tokens, the only ones drawn from,
                   hold */
  wk_generator *generator;
} sampler;

/* Writes the choice from `logits`, [1, vocabulary], to `token`, [1, 1]. */
void sample(wk_scope *s, const sampler *how, wk_tensor *logits, wk_tensor *token);

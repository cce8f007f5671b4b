/* What the activations share with their gradients. */
#pragma once

#include "ops/notation.h"

/* The two halves of `x` along `dim`. */
wk_pair wk_halves_of(wk_scope *s, wk_tensor *x, int64_t dim);

bool wk_gelu_uses_tanh(wk_scope *s, const char *approximate);

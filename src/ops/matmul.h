/* What the dense and the sparse matrix products share. */
#pragma once

#include "ops/ops.h"

/* Checks beta * addend + alpha * a @ b, for factors of `rank` dimensions, and gives the sizes of
 * the result. The addend may be NULL. */
wk_shape wk_product_shape(wk_scope *s, int rank, const wk_tensor *addend, const wk_tensor *a,
                          const wk_tensor *b, wk_scalar beta, wk_scalar alpha);

/* The system's CBLAS, opened on first use. It is optional: without it products are only slower. */
#pragma once

#include "cpu/product.h"

/* Whether there is a BLAS that multiplies matrices of the compute type `dtype`. */
bool wk_blas_serves(wk_dtype dtype);

/* out += a @ b on the calling thread. Both panels have the dtype of `out`, whose rows are
 * `out_row` apart. Returns false if the strides are beyond the BLAS. */
bool wk_blas_product(const wk_product_plan *plan, void *out, int64_t out_row);

/* Conversions of scalars. */
#pragma once

#include "core/dtype.h"

double wk_scalar_to_double(wk_scalar value);
int64_t wk_scalar_to_int(wk_scalar value);
bool wk_scalar_equals(wk_scalar value, double number);

/* Whether `value` is within the range of `dtype`. Infinities and NaN fit the float dtypes. */
bool wk_scalar_fits(wk_scalar value, wk_dtype dtype);

/* To and from one element in memory. */
void wk_scalar_store(wk_scalar value, wk_dtype dtype, void *element);
wk_scalar wk_scalar_load(const void *element, wk_dtype dtype);

/* `value` as an element of `dtype` would hold it. */
wk_scalar wk_scalar_round(wk_scalar value, wk_dtype dtype);

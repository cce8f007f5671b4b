#include "core/scalar.h"

#include "core/half.h"

#include <math.h>

typedef union element {
  uint8_t u8;
  int8_t i8;
  int16_t i16;
  int32_t i32;
  int64_t i64;
  uint16_t half;
  float f32[2];
  double f64[2];
} element;

wk_scalar wk_scalar_bool(bool value) {
  return (wk_scalar){.dtype = WK_BOOL, .integer = value};
}

wk_scalar wk_scalar_int(int64_t value) {
  return (wk_scalar){.dtype = WK_INT64, .integer = value};
}

wk_scalar wk_scalar_float(double value) {
  return (wk_scalar){.dtype = WK_FLOAT64, .real = value};
}

wk_scalar wk_scalar_complex(double real, double imag) {
  return (wk_scalar){.dtype = WK_COMPLEX128, .real = real, .imag = imag};
}

double wk_scalar_to_double(wk_scalar value) {
  return wk_is_integral(value.dtype) ? (double)value.integer : value.real;
}

int64_t wk_scalar_to_int(wk_scalar value) {
  if (wk_is_integral(value.dtype)) return value.integer;
  return fabs(value.real) < 0x1p63 ? (int64_t)value.real : INT64_MIN;
}

bool wk_scalar_equals(wk_scalar value, double number) {
  return wk_scalar_to_double(value) == number && value.imag == 0;
}

static bool part_fits(double part, wk_dtype dtype) {
  if (!isfinite(part)) return !wk_is_integral(dtype);
  return part >= wk_dtypes[dtype].lowest && part <= wk_dtypes[dtype].highest;
}

bool wk_scalar_fits(wk_scalar value, wk_dtype dtype) {
  if (dtype == WK_BOOL) return true;
  if (value.imag != 0 && !wk_is_complex(dtype)) return false;
  double real = wk_scalar_to_double(value);
  /* As in ATen, a negative integer may wrap into uint8. */
  if (dtype == WK_UINT8 && value.dtype == WK_INT64) real = fabs(real);
  return part_fits(real, dtype) && part_fits(value.imag, dtype);
}

void wk_scalar_store(wk_scalar value, wk_dtype dtype, void *destination) {
  /* Straight from the integer, since going through a double would round twice. */
  float single = wk_is_integral(value.dtype) ? (float)value.integer : (float)value.real;
  element e;
  switch (dtype) {
  case WK_BOOL:
    e.u8 = !wk_scalar_equals(value, 0);
    break;
  case WK_FLOAT16:
    e.half = f16_of_f32(single);
    break;
  case WK_BFLOAT16:
    e.half = bf16_of_f32(single);
    break;
  case WK_FLOAT32:
  case WK_COMPLEX64:
    e.f32[0] = single;
    e.f32[1] = (float)value.imag;
    break;
  case WK_FLOAT64:
  case WK_COMPLEX128:
    e.f64[0] = wk_scalar_to_double(value);
    e.f64[1] = value.imag;
    break;
  default: /* little-endian, so a narrow integer is the start of a wide one */
    e.i64 = wk_scalar_to_int(value);
  }
  memcpy(destination, &e, (size_t)wk_width(dtype));
}

wk_scalar wk_scalar_load(const void *source, wk_dtype dtype) {
  element e = {.f64 = {0, 0}};
  memcpy(&e, source, (size_t)wk_width(dtype));
  switch (dtype) {
  case WK_BOOL:
    return wk_scalar_bool(e.u8);
  case WK_INT8:
    return wk_scalar_int(e.i8);
  case WK_INT16:
    return wk_scalar_int(e.i16);
  case WK_INT32:
    return wk_scalar_int(e.i32);
  case WK_FLOAT16:
    return wk_scalar_float(f32_of_f16(e.half));
  case WK_BFLOAT16:
    return wk_scalar_float(f32_of_bits((uint32_t)e.half << 16));
  case WK_FLOAT32:
    return wk_scalar_float(e.f32[0]);
  case WK_FLOAT64:
    return wk_scalar_float(e.f64[0]);
  case WK_COMPLEX64:
    return wk_scalar_complex(e.f32[0], e.f32[1]);
  case WK_COMPLEX128:
    return wk_scalar_complex(e.f64[0], e.f64[1]);
  default:
    return wk_scalar_int(e.i64);
  }
}

wk_scalar wk_scalar_round(wk_scalar value, wk_dtype dtype) {
  element e;
  wk_scalar_store(value, dtype, &e);
  return wk_scalar_load(&e, dtype);
}

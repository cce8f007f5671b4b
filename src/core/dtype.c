#include "core/dtype.h"

#include <float.h>

const wk_dtype_facts wk_dtypes[WK_DTYPE_COUNT] = {
    [WK_DTYPE_NONE] = {"none", "none", 0, WK_CLASS_BOOL, WK_DTYPE_NONE, 0, 0},
    [WK_BOOL] = {"bool", "b8", 1, WK_CLASS_BOOL, WK_BOOL, 0, 1},
    [WK_UINT8] = {"uint8", "u8", 1, WK_CLASS_INTEGER, WK_INT32, 0, UINT8_MAX},
    [WK_INT8] = {"int8", "i8", 1, WK_CLASS_INTEGER, WK_INT32, INT8_MIN, INT8_MAX},
    [WK_INT16] = {"int16", "i16", 2, WK_CLASS_INTEGER, WK_INT32, INT16_MIN, INT16_MAX},
    [WK_INT32] = {"int32", "i32", 4, WK_CLASS_INTEGER, WK_INT32, INT32_MIN, INT32_MAX},
    [WK_INT64] = {"int64", "i64", 8, WK_CLASS_INTEGER, WK_INT64, -0x1p63, 0x1p63},
    [WK_FLOAT16] = {"float16", "f16", 2, WK_CLASS_FLOAT, WK_FLOAT32, -65504, 65504},
    [WK_BFLOAT16] = {"bfloat16", "bf16", 2, WK_CLASS_FLOAT, WK_FLOAT32, -0x1.fep127, 0x1.fep127},
    [WK_FLOAT32] = {"float32", "f32", 4, WK_CLASS_FLOAT, WK_FLOAT32, -FLT_MAX, FLT_MAX},
    [WK_FLOAT64] = {"float64", "f64", 8, WK_CLASS_FLOAT, WK_FLOAT64, -DBL_MAX, DBL_MAX},
    [WK_COMPLEX64] = {"complex64", "c64", 8, WK_CLASS_COMPLEX, WK_COMPLEX64, -FLT_MAX, FLT_MAX},
    [WK_COMPLEX128] = {"complex128", "c128", 16, WK_CLASS_COMPLEX, WK_COMPLEX128, -DBL_MAX,
                       DBL_MAX},
};

const char *wk_dtype_name(wk_dtype dtype) {
  return wk_dtypes[wk_is_dtype(dtype) ? dtype : WK_DTYPE_NONE].name;
}

size_t wk_dtype_bytes(wk_dtype dtype) {
  return wk_is_dtype(dtype) ? (size_t)wk_width(dtype) : 0;
}

wk_dtype wk_real_dtype(wk_dtype dtype) {
  if (!wk_is_complex(dtype)) return dtype;
  return dtype == WK_COMPLEX64 ? WK_FLOAT32 : WK_FLOAT64;
}

wk_dtype wk_complex_dtype(wk_dtype dtype) {
  return wk_real_dtype(dtype) == WK_FLOAT64 ? WK_COMPLEX128 : WK_COMPLEX64;
}

wk_dtype wk_promote(wk_dtype a, wk_dtype b) {
  /* The enum is in order of promotion, but for three pairs in which neither holds the other. */
  wk_dtype low = a < b ? a : b;
  wk_dtype high = a < b ? b : a;
  if (low == WK_UINT8 && high == WK_INT8) return WK_INT16;
  if (low == WK_FLOAT16 && high == WK_BFLOAT16) return WK_FLOAT32;
  if (low == WK_FLOAT64 && high == WK_COMPLEX64) return WK_COMPLEX128;
  return high;
}

wk_dtype wk_bits_dtype(wk_dtype dtype) {
  static const wk_dtype by_width[] = {
      [1] = WK_UINT8, [2] = WK_INT16, [4] = WK_INT32, [8] = WK_INT64, [16] = WK_COMPLEX128};
  return by_width[wk_width(dtype)];
}

/* Small arithmetic that every layer uses. */
#pragma once

#include <wick/types.h>

#define WK_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define WK_PRINTF(text, first) __attribute__((format(printf, text, first)))

/* Exported for libwick_aoti of the same build alone. It is no part of the API. */
#define WK_SHARED WK_API

static inline int64_t wk_lesser(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static inline int64_t wk_greater(int64_t a, int64_t b) {
  return a > b ? a : b;
}

static inline int64_t wk_ceil_div(int64_t a, int64_t b) {
  return a / b + (a % b > 0);
}

static inline int64_t wk_round_up(int64_t a, int64_t multiple) {
  return wk_ceil_div(a, multiple) * multiple;
}

/* The least power of two that is not below `a`. */
static inline int64_t wk_ceil_power(int64_t a) {
  return a <= 1 ? 1 : (int64_t)1 << (64 - __builtin_clzll((uint64_t)a - 1));
}

/* How many bits it takes to write `a`. */
static inline int wk_bit_count(uint64_t a) {
  return a ? 64 - __builtin_clzll(a) : 0;
}

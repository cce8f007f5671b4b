/* From a variant of a kernel to its source text. */
#pragma once

#include "gpu/driver.h"
#include "kernel_texts.h"

/* A macro for the kernel: its text, or its number if that is NULL. Text must be static. */
typedef struct wk_define {
  const char *name;
  const char *text;
  int64_t number;
} wk_define;

#define WK_NUMBER_OF(name, value) ((wk_define){name, NULL, value})
#define WK_TAG_OF(name, dtype) ((wk_define){name, wk_dtypes[dtype].tag, 0})
#define WK_FORMULA_OF(name, formula, dtype)                                                        \
  ((wk_define){name, wk_formulas[formula].text[wk_class_of(dtype)], 0})

/* Everything that tells one compiled kernel from another. Its bytes are the cache's key, so it has
 * no padding, and it holds no size and no scalar's value. */
typedef struct wk_variant {
  const wk_text *kernel;   /* its entry point is its name with "_kernel" */
  const wk_text *parts[7]; /* go before the kernel, or are NULL */
  wk_define defines[9];
  int32_t dtype; /* S, whose compute type is T */
  int32_t threads;

  /* A kernel with an expression gets two macros:
   *   INPUTS(PACKED, SINGLE, CONSTANT, POSITION)  each input as kind(number, buffer slot, tag)
   *   EVALUATE(type)    statements that make `result`, of that compute type, from v0, v1, ...
   * An input that is WK_SOURCE_GIVEN is not listed. Other kernels get an empty INPUTS. */
  wk_expression expression;
  uint8_t singles;    /* a bit for each input from memory that is SINGLE, and not PACKED */
  uint8_t first_slot; /* of the inputs from memory */
  uint8_t unused[8 - (sizeof(wk_expression) + 2) % 8];
} wk_variant;

/* The whole text for free(), or NULL after a failure. */
char *wk_variant_source(wk_scope *s, const wk_variant *variant, const wk_text *prelude);

/* The same for a user's text, which sees only the documented part of the dialect. */
char *wk_user_source(wk_scope *s, const char *text, int threads, const wk_text *prelude);

/* Vendor libraries, opened at run time so that one binary serves machines with and without them. */
#pragma once

#include "core/base.h"

/* Declares a struct's function pointers and their symbols from one list, whose entries read
 * X(result, field, "symbol", (parameters)). */
#define WK_FUNCTION_FIELD(result, field, symbol, parameters) result(*field) parameters;
#define WK_FUNCTION_SYMBOL(result, field, symbol, parameters) symbol,

/* The first of the NULL-terminated `names` that opens, or NULL. A name may be a glob pattern. */
WK_SHARED void *wk_library_open(const char *const *names);

/* The running program, if something that it has loaded exports `symbol` to all. Else NULL. */
void *wk_library_providing(const char *symbol);

/* Fills `functions`, a struct of `count` function pointers. Returns a missing symbol, or NULL. */
WK_SHARED const char *wk_library_bind(void *library, const char *const *symbols, int count,
                                      void *functions);

/* Regular expressions as a tokenizer.json has them, matched by PCRE2, which is opened on first use.
 */
#pragma once

#include "core/scope.h"
#include "utf8.h"

typedef struct pattern {
  void *code, *match;
} pattern;

/* A zeroed pattern may be freed, and so may one that failed. */
pattern pattern_compile(wk_scope *s, const char *source);
void pattern_free(pattern p);

/* Shows `visit` each match in `text`, which is valid UTF-8, and each gap, in order. None is empty.
 */
typedef void piece_visitor(wk_scope *s, void *context, span piece);
void pattern_split(wk_scope *s, pattern p, span text, piece_visitor *visit, void *context);

/* Regular expressions as a tokenizer.json has them, matched by PCRE2, which is opened on first use.
 */
#pragma once

#include "core/scope.h"
#include "utf8.h"

typedef struct pattern {
  void *code, *match, *settings;
} pattern;

/* A zero must follow `source`. A zeroed pattern may be freed, and so may one that failed. */
pattern pattern_compile(wk_scope *s, span source);
void pattern_free(pattern p);

/* A pattern can be written to take years. PCRE2's own limit counts afresh at each place in the
 * text, so all the matching for one text shares a limit on the processor's time instead. */
typedef struct deadline {
  double seconds;
  unsigned step_count;
} deadline;

deadline deadline_for(span text);

/* Shows `visit` each match in `text`, which is valid UTF-8, and each gap, in order. None is empty.
 */
typedef void piece_visitor(wk_scope *s, void *context, span piece);
void pattern_split(wk_scope *s, pattern p, deadline *due, span text, piece_visitor *visit,
                   void *context);

/* A command's arguments. What is wrong with them fails the scope as a WK_ERROR_VALUE. */
#pragma once

#include "core/scope.h"

enum { MAX_OPTIONS = 8 };

typedef struct arguments {
  const char *const *options;
  const char *values[MAX_OPTIONS];
  char **words; /* those that belong to no option */
  int count;
  bool wants_help;
} arguments;

/* Takes "--name VALUE" and "--name=VALUE" anywhere before "--". A negative number is a word. This
 * rearranges `list`. */
arguments parse_arguments(wk_scope *s, const char *const options[MAX_OPTIONS], int count,
                          char **list);

/* An option's value, or else NULL or `otherwise`. */
const char *option_text(const arguments *given, const char *name);
uint64_t option_whole(wk_scope *s, const arguments *given, const char *name, uint64_t otherwise);
double option_real(wk_scope *s, const arguments *given, const char *name, double otherwise);

/* The device that --device names, or else the first of `driver`, which may be NULL. */
wk_device *option_device(wk_scope *s, const arguments *given, const char *driver);

/* The first word. Only a command that `takes_more` may have others. */
const char *model_path(wk_scope *s, const arguments *given, bool takes_more);

/* A whole word as an integer, a real number, true or false. Anything else gives none. */
wk_scalar parse_number(const char *word);

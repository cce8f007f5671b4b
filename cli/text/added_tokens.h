/* The tokens that are looked for in a text before it is cut into words. */
#pragma once

#include "fields.h"

typedef struct added_token {
  span text;
  int id;
  bool strips_left, strips_right; /* it swallows the spaces beside it */
} added_token;

/* Sorted by their text. */
typedef struct added_tokens {
  added_token *items;
  int count;
} added_tokens;

/* Those in `list` that are marked as normalized, or the others. They live in `pool`, and borrow
 * from `list`. */
added_tokens added_tokens_read(wk_scope *s, wk_pool *pool, const wk_json *list, bool is_normalized);

/* The longest that `text` starts with, or NULL. */
const added_token *added_token_at(added_tokens tokens, span text);

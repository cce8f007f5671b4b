/* Byte-pair encoding: the "model" of a tokenizer.json. Its tokens are spelled in an alphabet that
 * has one printable character for each byte. */
#pragma once

#include "fields.h"

/* Starts zeroed. `values` is for free(). */
typedef struct token_list {
  int64_t *values;
  int count;
} token_list;

void token_list_add(wk_scope *s, token_list *list, int64_t id);

typedef struct bpe bpe;

/* The result lives in `pool`, and borrows from `model`. NULL after a failure. */
const bpe *bpe_read(wk_scope *s, wk_pool *pool, const wk_json *model);

/* Appends the tokens of one word. A byte that has no token is left out. */
void bpe_encode(wk_scope *s, const bpe *b, span word, token_list *ids);

/* Writes the bytes that a token stands for, which are no more than it has, and counts them. */
size_t bpe_unspell(span token, char *bytes);

/* Text to tokens and back, by the byte-level BPE that a tokenizer.json describes. The ids are those
 * that Hugging Face's tokenizers gives. */
#pragma once

#include "bpe.h"

typedef struct tokenizer tokenizer;

/* NULL after a failure. Another kind of tokenizer fails as unsupported. */
tokenizer *tokenizer_read(wk_scope *s, span json);
void tokenizer_destroy(tokenizer *t);

/* The tokens of a text, with those that the tokenizer puts around every text. */
token_list tokenizer_encode(wk_scope *s, const tokenizer *t, span text);

/* The text that one more token completes, which lasts until the next call. It is valid UTF-8: an
 * unfinished character is held back, and a broken one becomes U+FFFD. Special tokens and unknown
 * ids have no text. END_OF_TEXT gives up on what is held back. */
enum { END_OF_TEXT = -1 };
span tokenizer_decode(tokenizer *t, int64_t id);

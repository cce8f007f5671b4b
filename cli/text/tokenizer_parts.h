/* The inside of a tokenizer. */
#pragma once

#include "added_tokens.h"
#include "pattern.h"
#include "tokenizer.h"

/* One cutting of pieces into smaller ones. */
typedef struct splitter {
  bool adds_space; /* first, to a piece that starts with none */
  pattern cuts;    /* may be zeroed */
} splitter;

enum { MOST_SPLITTERS = 16 };

struct tokenizer {
  wk_pool pool;
  added_tokens early, late; /* only what the early ones leave is searched for the late */
  splitter splitters[MOST_SPLITTERS];
  int splitter_count;
  bool is_byte_level;
  const bpe *words;
  token_list before, after;

  span *spellings; /* by id */
  int64_t id_count;
  char *bytes, *text; /* room to decode the longest token */
  size_t held_bytes;
};

/* The inside of a tokenizer. */
#pragma once

#include "pattern.h"
#include "tokenizer.h"

/* A token that is looked for in the text before that is cut into words. */
typedef struct added_token {
  span text;
  int64_t id;
  bool is_late;                   /* only what the others leave is searched for it */
  bool strips_left, strips_right; /* it swallows the spaces beside it */
} added_token;

/* One cutting of pieces into smaller ones. */
typedef struct splitter {
  bool adds_space; /* first, to a piece that starts with none */
  pattern cuts;    /* may be zeroed */
} splitter;

enum { MAX_SPLITTERS = 16 };

struct tokenizer {
  wk_pool pool;
  added_token *added;
  int added_count;
  splitter splitters[MAX_SPLITTERS];
  int splitter_count;
  bool is_byte_level;
  const bpe *words;
  token_list before, after;

  span *spellings; /* by id */
  int64_t id_count;
  char *bytes, *text; /* room to decode the longest token */
  size_t held_bytes;
};

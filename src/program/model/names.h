/* A table of names, each with a number. A search takes time in proportion to the name's length,
 * whatever names a file has chosen, which no plain hash table can promise. */
#pragma once

#include "program/pool.h"

typedef struct wk_name {
  const char *text;
  int number;

  /* The fork that came into the tree with this name, which always lies below it. */
  int sides[2];
  size_t bit;
} wk_name;

/* A zeroed table is empty. It borrows its names. */
typedef struct wk_names {
  wk_name *each; /* in the order in which they came */
  int count, root;
} wk_names;

/* -1 if the name is not there, or is NULL. */
int wk_names_get(const wk_names *names, const char *text);

void wk_names_set(wk_scope *s, wk_pool *pool, wk_names *names, const char *text, int number);

/* The name's number. One that is new gets the count of those before it. */
int wk_names_enter(wk_scope *s, wk_pool *pool, wk_names *names, const char *text);

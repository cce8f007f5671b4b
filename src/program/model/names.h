/* A table of names, each with a number. */
#pragma once

#include "program/pool.h"

/* A zeroed table is empty. It borrows its names. */
typedef struct wk_names {
  struct wk_name {
    const char *text;
    int number;
  } * slots;
  int count, capacity;
} wk_names;

/* -1 if the name is not there, or is NULL. */
int wk_names_get(const wk_names *names, const char *text);

void wk_names_set(wk_scope *s, wk_pool *pool, wk_names *names, const char *text, int number);

/* The name's number. One that is new gets the count of those before it. */
int wk_names_enter(wk_scope *s, wk_pool *pool, wk_names *names, const char *text);

/* A table of buffers, each with a number. */
#pragma once

#include "core/scope.h"

/* A zeroed table is empty. It holds no references. */
typedef struct wk_buffer_table {
  struct wk_numbered_buffer {
    const wk_buffer *buffer;
    int number;
  } * places;
  int count, capacity;
} wk_buffer_table;

/* -1 if the buffer is not there. */
int wk_buffer_table_get(const wk_buffer_table *table, const wk_buffer *buffer);

/* The buffer's number, which is `number` if it is new. That can fail only if the table gets more
 * buffers than it ever had. */
int wk_buffer_table_enter(wk_scope *s, wk_buffer_table *table, const wk_buffer *buffer, int number);

void wk_buffer_table_clear(wk_buffer_table *table);
void wk_buffer_table_free(wk_buffer_table *table);

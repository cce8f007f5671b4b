/* The numbers of some steps. Every call takes logarithmic time, since all the steps of a tape may
 * read one input. */
#pragma once

#include "core/scope.h"

#include <limits.h>

/* A zeroed set is empty. */
typedef struct wk_step_set {
  struct wk_step_node *nodes;
  int count, node_count;
  int root, first_free;
} wk_step_set;

/* The nearest after `step`, or INT_MAX; and the nearest before it, or -1. */
int wk_step_after(const wk_step_set *set, int step);
int wk_step_before(const wk_step_set *set, int step);

static inline int wk_step_first(const wk_step_set *set) {
  return wk_step_after(set, -1);
}

static inline int wk_step_last(const wk_step_set *set) {
  return wk_step_before(set, INT_MAX);
}

void wk_step_set_add(wk_scope *s, wk_step_set *set, int step);
void wk_step_set_remove(wk_step_set *set, int step);

/* Leaves the set empty. */
void wk_step_set_free(wk_step_set *set);

/* A treap: a search tree by step, and a heap by a hash of that, which keeps it shallow. A link is
 * one more than the place of a node, or 0. */
#include "program/step_set.h"

#include <stdlib.h>

enum { EARLIER, LATER };

typedef struct wk_step_node {
  int step;
  int sides[2]; /* the first also links the nodes that are free */
} node;

static node *at(const wk_step_set *set, int link) {
  return &set->nodes[link - 1];
}

static uint32_t height_of(const wk_step_set *set, int link) {
  uint32_t hash = (uint32_t)at(set, link)->step * 0x9E3779B1U;
  return (hash ^ hash >> 15) * 0x85EBCA77U;
}

static int nearest(const wk_step_set *set, int step, int side, int otherwise) {
  int found = otherwise;
  for (int link = set->root; link;) {
    const node *here = at(set, link);
    bool is_beyond = side == LATER ? here->step > step : here->step < step;
    if (is_beyond) found = here->step;
    link = here->sides[is_beyond ? !side : side];
  }
  return found;
}

int wk_step_after(const wk_step_set *set, int step) {
  return nearest(set, step, LATER, INT_MAX);
}

int wk_step_before(const wk_step_set *set, int step) {
  return nearest(set, step, EARLIER, -1);
}

/* 0 after a failure. */
static int take_node(wk_scope *s, wk_step_set *set) {
  int link = set->first_free;
  if (link) {
    set->first_free = at(set, link)->sides[EARLIER];
    return link;
  }
  set->nodes = wk_host_grow(s, set->nodes, set->node_count, sizeof(node));
  return wk_ok(s) ? ++set->node_count : 0;
}

/* Hangs the nodes of a tree below `top`, on the sides where they belong. */
static void split(const wk_step_set *set, int tree, node *top) {
  int *ends[] = {&top->sides[EARLIER], &top->sides[LATER]};
  while (tree) {
    int side = at(set, tree)->step > top->step;
    *ends[side] = tree;
    ends[side] = &at(set, tree)->sides[!side];
    tree = *ends[side];
  }
  *ends[EARLIER] = *ends[LATER] = 0;
}

/* Puts the two sides of `top` at `link`, as one tree. */
static void merge(const wk_step_set *set, node top, int *link) {
  int *trees = top.sides;
  while (trees[EARLIER] && trees[LATER]) {
    int side = height_of(set, trees[LATER]) > height_of(set, trees[EARLIER]);
    *link = trees[side];
    link = &at(set, trees[side])->sides[!side];
    trees[side] = *link;
  }
  *link = trees[EARLIER] ? trees[EARLIER] : trees[LATER];
}

void wk_step_set_add(wk_scope *s, wk_step_set *set, int step) {
  int added = wk_step_after(set, step - 1) == step ? 0 : take_node(s, set);
  if (!added) return;
  at(set, added)->step = step;
  int *link = &set->root;
  while (*link && height_of(set, *link) > height_of(set, added))
    link = &at(set, *link)->sides[step > at(set, *link)->step];
  split(set, *link, at(set, added));
  *link = added;
  set->count++;
}

void wk_step_set_remove(wk_step_set *set, int step) {
  int *link = &set->root;
  while (*link && at(set, *link)->step != step)
    link = &at(set, *link)->sides[step > at(set, *link)->step];
  int removed = *link;
  if (!removed) return;
  merge(set, *at(set, removed), link);
  at(set, removed)->sides[EARLIER] = set->first_free;
  set->first_free = removed;
  set->count--;
}

void wk_step_set_free(wk_step_set *set) {
  free(set->nodes);
  *set = (wk_step_set){0};
}

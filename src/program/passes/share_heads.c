/* Attention takes any strides and groups of heads, so it can do without the copies made for it. */
#include "program/passes/passes.h"
#include "program/passes/trace.h"

enum { FEATURE, POSITION, REPEAT, HEAD, BATCH, RANK };

typedef struct extent {
  int64_t depth, length, heads, batch;
} extent;

/* Points `x` at the source of the copy that made it, if each head there stands `repeats` times. */
static bool look_through(const wk_tape *tape, int step, wk_heads *x, extent sizes,
                         int64_t repeats) {
  int source = wk_tape_source(tape, step, x->at);
  const wk_command *copy = wk_tape_at(tape, source, WK_PRIM_map);
  if (!copy || !wk_map_is_copy(&copy->map) || sizes.depth == 0) return false;
  wk_loop read = {
      .rank = RANK,
      .count = 1,
      .operands = {x->at},
      .sizes = {sizes.depth, sizes.length, repeats, sizes.heads / repeats, sizes.batch},
      .strides = {{x->feature, x->position, x->head, x->head * repeats, x->batch}},
  };
  wk_loop traced;
  if (!wk_trace_reads(&read, 0, &copy->map.loop, &traced) || traced.rank != RANK) return false;
  const int64_t *strides = traced.strides[1];
  bool is_forward = strides[POSITION] >= 0 && strides[HEAD] >= 0 && strides[BATCH] >= 0;
  if (strides[REPEAT] != 0 || strides[FEATURE] != (sizes.depth > 1) || !is_forward ||
      traced.operands[1].buffer == tape->steps[step].command.attention.out.at.buffer)
    return false;
  *x = (wk_heads){traced.operands[1], strides[BATCH], strides[HEAD], strides[POSITION], x->feature};
  return true;
}

static extent keys_of(const wk_attention_command *c, int64_t depth) {
  return (extent){depth, c->keys, c->key_heads, c->batch};
}

static bool regroup(const wk_tape *tape, int step, wk_attention_command *c, int64_t repeats) {
  wk_heads k = c->k;
  wk_heads v = c->v;
  if (c->key_heads % repeats || !look_through(tape, step, &k, keys_of(c, c->depth), repeats) ||
      !look_through(tape, step, &v, keys_of(c, c->value_depth), repeats))
    return false;
  c->k = k;
  c->v = v;
  c->key_heads /= repeats;
  c->group *= repeats;
  return true;
}

static bool look_through_any(const wk_tape *tape, int step, wk_attention_command *c) {
  enum { MOST_REPEATS = 256 };
  for (int64_t repeats = wk_lesser(c->key_heads, MOST_REPEATS); repeats > 1; repeats--)
    if (regroup(tape, step, c, repeats)) return true;
  extent queries = {c->depth, c->queries, c->key_heads * c->group, c->batch};
  return look_through(tape, step, &c->q, queries, 1) ||
         look_through(tape, step, &c->k, keys_of(c, c->depth), 1) ||
         look_through(tape, step, &c->v, keys_of(c, c->value_depth), 1);
}

void wk_share_heads(wk_scope *s, wk_tape *tape) {
  enum { MOST_COPIES = 16 };
  for (int step = 0; step < tape->step_count; step++) {
    if (!wk_tape_at(tape, step, WK_PRIM_attention)) continue;
    wk_command command = tape->steps[step].command;
    for (int i = 0; i < MOST_COPIES && wk_ok(s) && look_through_any(tape, step, &command.attention);
         i++)
      wk_tape_replace(s, tape, step, &command);
  }
}

/* Making `linear` commands of products with few rows, and telling them of their weights. */
#include "program/passes/passes.h"

/* With more rows, arithmetic counts, and a vendor's library does that better. Longer rows would not
 * stay in a cache while the weights go by. */
enum { MOST_ROWS = 4, MOST_DEPTH = 1 << 17 };

static bool is_like_linear(const wk_matmul_command *c) {
  wk_dtype dtype = c->out.at.dtype;
  bool has_rows = c->a.column == 1 && (c->m == 1 || c->a.row == c->k) && wk_starts_pack(c->a.at);
  bool has_weights = c->b.row == 1 && c->b.column == c->k && wk_starts_pack(c->b.at);
  bool has_bias =
      c->addend.column == 1 && (c->m == 1 || c->addend.row == 0) && wk_bits_are_one(c->beta, dtype);
  return c->batch == 1 && c->m <= MOST_ROWS && c->k <= MOST_DEPTH && c->n <= INT32_MAX / 2 &&
         wk_compute_dtype(dtype) == WK_FLOAT32 && c->k * wk_width(dtype) % 16 == 0 && has_rows &&
         has_weights && wk_bits_are_one(c->alpha, dtype) &&
         (!c->addend.at.buffer || (has_bias && c->addend.at.buffer != c->out.at.buffer));
}

void wk_find_linears(wk_scope *s, wk_tape *tape) {
  for (int step = 0; step < tape->step_count; step++) {
    const wk_command *command = wk_tape_at(tape, step, WK_PRIM_matmul);
    if (!command || !is_like_linear(&command->matmul)) continue;
    const wk_matmul_command *c = &command->matmul;
    wk_command linear = {WK_PRIM_linear, .linear = {c->m, c->k, c->a.at, WK_PLAIN_WEIGHTS, 1}};
    linear.linear.projections[0] = (wk_projection){c->n, c->out, c->b.at, .bias = c->addend.at};
    wk_tape_replace(s, tape, step, &linear);
  }
}

static bool is_fixed(wk_operand operand) {
  const wk_slot *slot = wk_slot_of(operand);
  return !slot || (slot->role >= WK_GIVEN && slot->writes.count == 0);
}

void wk_mark_fixed_weights(wk_tape *tape) {
  for (int step = 0; step < tape->step_count; step++) {
    wk_command *command = wk_tape_at(tape, step, WK_PRIM_linear);
    if (!command) continue;
    wk_linear_command *c = &command->linear;
    c->is_fixed = is_fixed(c->prologue.weight) && is_fixed(c->prologue.bias);
    for (const wk_projection *p = c->projections; p < c->projections + c->count; p++)
      c->is_fixed &= is_fixed(p->values) && is_fixed(p->scales) && is_fixed(p->bias);
  }
}

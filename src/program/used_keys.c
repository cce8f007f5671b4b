#include "program/used_keys.h"

#include "prim/prim.h"

#include <math.h>

/* With fewer, counting costs more than it can save. */
enum { FEWEST_KEYS = 64, KEY_DIM = 3 };
enum { MOST_TRIES = 64 };

static bool same_mask(const wk_attention_command *a, const wk_attention_command *b) {
  wk_heads x = a->mask;
  wk_heads y = b->mask;
  return x.at.offset == y.at.offset && x.at.dtype == y.at.dtype && x.batch == y.batch &&
         x.head == y.head && x.position == y.position && x.feature == y.feature &&
         a->batch == b->batch && a->key_heads * a->group == b->key_heads * b->group &&
         a->queries == b->queries && a->keys == b->keys;
}

/* One of the latest readers of the same mask since that was written, or NULL. */
static const wk_attention_command *earlier_like(const wk_tape *tape,
                                                const wk_attention_command *c) {
  const wk_slot *mask = wk_slot_of(c->mask.at);
  int step = wk_step_last(&mask->touches);
  for (int i = 0; i < MOST_TRIES && step > wk_step_last(&mask->writes); i++) {
    const wk_command *other = wk_tape_at(tape, step, WK_PRIM_attention);
    if (other && wk_slot_of(other->attention.mask.at) == mask && same_mask(&other->attention, c))
      return &other->attention;
    step = wk_step_before(&mask->touches, step);
  }
  return NULL;
}

static wk_tensor *mask_of(wk_scope *s, wk_recorder *recorder, const wk_attention_command *c) {
  wk_heads mask = c->mask;
  wk_dims sizes = WK_DIMS(mask.batch ? c->batch : 1, mask.head ? c->key_heads * c->group : 1,
                          mask.position ? c->queries : 1, c->keys);
  return wk_tensor_from_buffer(s, wk_recorder_buffer(s, recorder, wk_slot_of(mask.at)),
                               mask.at.dtype, mask.at.offset, sizes,
                               WK_DIMS(mask.batch, mask.head, mask.position, mask.feature));
}

static wk_tensor *highest(wk_scope *s, wk_tensor *x, unsigned dims, int64_t length) {
  wk_tensor *out = wk_new(s, x->device, x->dtype, WK_DIMS(1, 1, 1, length));
  wk_prim_reduce(s, out, x, dims,
                 wk_fold_of(x->dtype == WK_BOOL ? WK_F_logical_or : WK_F_maximum, x->dtype), false);
  return out;
}

/* One more than the place of the last key that any query sees. */
static wk_tensor *count_used(wk_scope *s, wk_tensor *mask, int64_t keys) {
  if (wk_numel(mask) > keys) mask = highest(s, mask, (1U << KEY_DIM) - 1, keys);
  wk_terms terms = {0};
  int seen = wk_term(&terms, mask, mask->dtype);
  if (mask->dtype != WK_BOOL) {
    int hidden = wk_term(&terms, wk_tensor_number(s, wk_scalar_float(-INFINITY)), mask->dtype);
    seen = wk_apply(s, &terms, WK_F_ne, mask->dtype, seen, hidden, 0);
  }
  int end = wk_term(&terms, wk_positions(s, 1, WK_DIMS(keys), (int64_t[]){1}), WK_INT32);
  wk_tensor *ends = wk_new(s, mask->device, WK_INT32, WK_DIMS(1, 1, 1, keys));
  wk_prim_map(s, ends, &terms, wk_apply(s, &terms, WK_F_mul, WK_INT32, seen, end, 0));
  return highest(s, ends, 1U << KEY_DIM, 1);
}

void wk_count_used_keys(wk_scope *s, wk_recorder *recorder, wk_attention_command *c) {
  if (!c->mask.at.buffer || c->keys <= c->queries || c->keys < FEWEST_KEYS ||
      c->keys > INT32_MAX / 2)
    return;
  const wk_attention_command *earlier = earlier_like(recorder->tape, c);
  if (earlier) {
    c->used = earlier->used;
    return;
  }
  wk_frame frame = wk_frame_open(s);
  wk_tensor *mask = mask_of(s, recorder, c);
  wk_tensor *used = wk_ok(s) ? count_used(s, mask, c->keys) : NULL;
  if (used && wk_ok(s))
    c->used = (wk_operand){(wk_buffer *)wk_recorder_slot(s, recorder, used->buffer), WK_INT32};
  wk_frame_close(s, frame, NULL);
}

/* Lays out the temporaries in the order of the steps. Each takes the tightest gap between those
 * that are alive when it is first touched. */
#include "program/passes/passes.h"

#include <stdlib.h>
#include <string.h>

/* As buffers are, since kernels and vendors' libraries choose their code by alignment. */
enum { ALIGNMENT_BYTES = 256 };

/* Each is looked at for each step. When more are alive, the memory so far is left to them. */
enum { MOST_TENANTS = 2048 };

typedef struct tenant {
  int64_t begin_bytes, end_bytes;
  int last_step;
} tenant;

typedef struct layout {
  tenant *alive; /* in order of place */
  int count;
  int64_t floor_bytes, size_bytes;
} layout;

static void evict_before(layout *l, int step) {
  int kept = 0;
  for (int i = 0; i < l->count; i++)
    if (l->alive[i].last_step >= step) l->alive[kept++] = l->alive[i];
  l->count = kept;
}

static int64_t start_of_gap(const layout *l, int gap) {
  return gap ? l->alive[gap - 1].end_bytes : l->floor_bytes;
}

static int64_t place(layout *l, const wk_slot *slot) {
  int64_t size_bytes = wk_round_up((int64_t)slot->buffer.size_bytes, ALIGNMENT_BYTES);
  if (l->count == MOST_TENANTS) *l = (layout){l->alive, 0, l->size_bytes, l->size_bytes};
  int best = l->count;
  int64_t best_bytes = INT64_MAX;
  for (int gap = 0; gap < l->count; gap++) {
    int64_t gap_bytes = l->alive[gap].begin_bytes - start_of_gap(l, gap);
    if (gap_bytes < size_bytes || gap_bytes >= best_bytes) continue;
    best = gap;
    best_bytes = gap_bytes;
  }
  int64_t begin_bytes = start_of_gap(l, best);
  memmove(l->alive + best + 1, l->alive + best, (size_t)(l->count++ - best) * sizeof(tenant));
  l->alive[best] = (tenant){begin_bytes, begin_bytes + size_bytes, wk_step_last(&slot->touches)};
  l->size_bytes = wk_greater(l->size_bytes, begin_bytes + size_bytes);
  return begin_bytes;
}

/* A step adds only a few buffers, so no sum overflows before this has seen it. */
static bool check_size(wk_scope *s, const layout *l) {
  if (l->size_bytes > INT64_MAX / 2)
    wk_fail(s, WK_ERROR_MEMORY,
            "out of memory: the model's temporaries take more than any device has");
  return wk_ok(s);
}

void wk_lay_out_arena(wk_scope *s, wk_tape *tape, wk_slot *arena, bool share) {
  layout l = {wk_host_alloc(s, (size_t)tape->slot_count * sizeof(tenant))};
  int64_t *ends_bytes = wk_host_alloc(s, (size_t)tape->slot_count * sizeof(int64_t));
  for (int step = 0; step < tape->step_count && check_size(s, &l); step++) {
    if (tape->steps[step].is_dropped) continue;
    if (share) evict_before(&l, step);
    wk_accesses accesses = wk_accesses_of(&tape->steps[step].command);
    for (int i = 0; i < accesses.count; i++) {
      wk_operand *operand = accesses.each[i].operand;
      const wk_slot *slot = wk_slot_of(*operand);
      if (slot->role != WK_TEMPORARY) continue;
      int64_t size_bytes = (int64_t)slot->buffer.size_bytes;
      if (!ends_bytes[slot->number]) ends_bytes[slot->number] = place(&l, slot) + size_bytes;
      operand->buffer = &arena->buffer;
      operand->offset += (ends_bytes[slot->number] - size_bytes) / wk_width(operand->dtype);
    }
  }
  for (int i = 0; i < tape->slot_count; i++)
    if (tape->slots[i]->role == WK_TEMPORARY) wk_step_set_free(&tape->slots[i]->touches);
  arena->buffer.size_bytes = (size_t)l.size_bytes;
  free(l.alive);
  free(ends_bytes);
}

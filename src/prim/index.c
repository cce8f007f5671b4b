/* Gathers and scatters. */
#include "prim/prim.h"

#include <inttypes.h>

void wk_fail_index(wk_scope *s, wk_status fault, const char *op, int64_t index, int64_t size) {
  const char *running = s->op;
  s->op = op;
  wk_fail(s, fault, "index %" PRId64 " is out of bounds for a dimension of size %" PRId64, index,
          size);
  s->op = running;
}

/* Replaces the indices from the last that a command can take onwards by one. Each is looked up in
 * a list of its axis's offsets, which checks and wraps it. One that fails leaves a value behind
 * that makes the joint index fail as well. */
static void join_surplus(wk_scope *s, wk_tensor *dense, wk_indexing *indexing) {
  const int64_t unbounded = (int64_t)1 << 57;
  const int64_t no_strides[WK_MAX_RANK] = {0};
  wk_tensor *joint = wk_new(s, dense->device, WK_INT64, wk_sizes(dense));
  wk_prim_copy(s, joint, wk_tensor_number(s, wk_scalar_int(0)));
  for (int i = WK_MAX_INDICES - 1; i < indexing->count; i++) {
    wk_tensor *index = indexing->indices[i];
    wk_axis axis = indexing->axes[i];
    wk_tensor *offsets = wk_new(s, dense->device, WK_INT64, WK_DIMS(axis.size));
    wk_prim_copy(s, offsets, wk_positions(s, 0, wk_sizes(offsets), &axis.stride));
    wk_tensor *moves = wk_new(s, dense->device, WK_INT64, wk_sizes(index));
    wk_prim_copy(s, moves, wk_tensor_number(s, wk_scalar_int(-2 * unbounded)));
    wk_indexing one = {1, {index}, {{axis.size, 1}}, indexing->wraps, indexing->fault};
    wk_prim_index(s, WK_GATHER, moves, wk_restride(s, offsets, 0, wk_sizes(index), no_strides),
                  &one);

    wk_terms terms = {0};
    int so_far = wk_term(&terms, joint, WK_INT64);
    int more = wk_term(&terms, moves, WK_INT64);
    wk_prim_map(s, joint, &terms, wk_apply(s, &terms, WK_F_add, WK_INT64, so_far, more, 0));
  }
  indexing->count = WK_MAX_INDICES;
  indexing->indices[WK_MAX_INDICES - 1] = joint;
  indexing->axes[WK_MAX_INDICES - 1] = (wk_axis){unbounded, 1};
}

void wk_prim_index(wk_scope *s, wk_index_form form, wk_tensor *dense, wk_tensor *table,
                   wk_indexing *indexing) {
  if (!wk_ok(s) || wk_numel(dense) == 0) return;
  wk_dtype index_dtype = indexing->count > WK_MAX_INDICES ? WK_INT64 : WK_INT32;
  for (int i = 0; i < indexing->count; i++) {
    index_dtype = wk_promote(index_dtype, indexing->indices[i]->dtype);
    if (indexing->axes[i].size == 0)
      wk_fail(s, indexing->fault, "every index is out of bounds for a dimension of size 0");
  }
  if (indexing->count > WK_MAX_INDICES) join_surplus(s, dense, indexing);
  if (!wk_ok(s)) return;

  wk_command command;
  command.primitive = WK_PRIM_index;
  wk_index_command *index = &command.index;
  wk_tensor *operands[WK_MAX_OPERANDS] = {dense, table};
  for (int i = 0; i < indexing->count; i++) {
    wk_tensor *x = indexing->indices[i];
    operands[WK_INDEX_FIRST + i] = x->dtype == index_dtype ? x : wk_prim_clone(s, x, index_dtype);
    index->axes[i] = indexing->axes[i];
  }
  wk_loop_init(&index->loop, wk_sizes(dense),
               (wk_tensors){operands, WK_INDEX_FIRST + indexing->count});
  index->form = form;
  index->wraps = indexing->wraps;
  index->fault = indexing->fault;
  index->op = s->op;
  wk_submit(s, table->device, &command);
}

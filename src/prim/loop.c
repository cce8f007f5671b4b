#include "prim/loop.h"

#include "core/layout.h"

#include <stdlib.h>

/* The dimensions that have more than one step, by rising stride of `x`. */
static int order_dims(wk_dims sizes, const wk_tensor *x, int *order) {
  int64_t keys[WK_MAX_RANK];
  int count = 0;
  for (int d = sizes.count - 1; d >= 0; d--) {
    if (sizes.values[d] == 1) continue;
    int64_t stride = llabs(wk_broadcast_stride(x, sizes.count, d));
    int64_t key = stride ? stride : INT64_MAX;
    int place = count++;
    for (; place > 0 && keys[place - 1] > key; place--) {
      keys[place] = keys[place - 1];
      order[place] = order[place - 1];
    }
    keys[place] = key;
    order[place] = d;
  }
  return count;
}

void wk_loop_init(wk_loop *loop, wk_dims sizes, wk_tensors operands) {
  loop->rank = 0;
  loop->count = operands.count;
  loop->sizes[0] = 1;
  for (int i = 0; i < operands.count; i++) {
    loop->operands[i] = wk_operand_of(operands.values[i]);
    loop->strides[i][0] = 0;
  }

  int order[WK_MAX_RANK];
  int count = order_dims(sizes, operands.values[0], order);
  for (; loop->rank < count; loop->rank++) {
    int d = order[loop->rank];
    loop->sizes[loop->rank] = sizes.values[d];
    for (int i = 0; i < operands.count; i++)
      loop->strides[i][loop->rank] = wk_broadcast_stride(operands.values[i], sizes.count, d);
  }
  wk_loop_merge(loop);
}

void wk_loop_merge(wk_loop *loop) {
  int last = 0;
  for (int d = 1; d < loop->rank; d++) {
    bool continues = true;
    for (int i = 0; i < loop->count; i++)
      continues = continues && loop->strides[i][d] == loop->strides[i][last] * loop->sizes[last];
    if (continues) {
      loop->sizes[last] *= loop->sizes[d];
      continue;
    }
    loop->sizes[++last] = loop->sizes[d];
    for (int i = 0; i < loop->count; i++)
      loop->strides[i][last] = loop->strides[i][d];
  }
  loop->rank = last + 1;
}

int64_t wk_loop_distinct(const wk_loop *loop, int operand) {
  int64_t count = 1;
  for (int d = 0; d < loop->rank; d++)
    if (loop->strides[operand][d]) count *= loop->sizes[d];
  return count;
}

void wk_loop_set_dense(wk_loop *loop, int index, wk_operand operand, int64_t step) {
  loop->operands[index] = operand;
  for (int d = 0; d < loop->rank; d++) {
    loop->strides[index][d] = step;
    step *= loop->sizes[d];
  }
}

int wk_loop_crossing(const wk_loop *loop, int operand) {
  enum { SHORTEST_SIDE = 16, FEWEST_ELEMENTS = 16384 };
  if (loop->rank < 2 || !loop->operands[operand].buffer || loop->strides[0][0] != 1 ||
      loop->strides[operand][0] <= 1 || loop->sizes[0] < SHORTEST_SIDE ||
      wk_loop_numel(loop) < FEWEST_ELEMENTS)
    return 0;
  for (int d = 1; d < loop->rank; d++)
    if (loop->strides[operand][d] == 1 && loop->sizes[d] >= SHORTEST_SIDE) return d;
  return 0;
}

void wk_loop_narrow(wk_loop *loop, int dim, int64_t start, int64_t size) {
  loop->sizes[dim] = size;
  for (int i = 0; i < loop->count; i++)
    loop->operands[i].offset += start * loop->strides[i][dim];
}

void wk_loop_tile(wk_loop *loop, int dim, int64_t size) {
  loop->sizes[dim] = wk_ceil_div(loop->sizes[dim], size);
  for (int i = 0; i < loop->count; i++)
    loop->strides[i][dim] *= size;
}

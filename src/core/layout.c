#include "core/layout.h"

bool wk_same_dims(wk_dims a, wk_dims b) {
  if (a.count != b.count) return false;
  for (int d = 0; d < a.count; d++)
    if (a.values[d] != b.values[d]) return false;
  return true;
}

void wk_contiguous_strides(wk_dims sizes, int64_t *strides) {
  int64_t stride = 1;
  for (int d = sizes.count - 1; d >= 0; d--) {
    strides[d] = stride;
    stride *= wk_greater(sizes.values[d], 1);
  }
}

void wk_ordered_strides(wk_dims sizes, const int *order, int64_t *strides) {
  int64_t stride = 1;
  for (int i = 0; i < sizes.count; i++) {
    strides[order[i]] = stride;
    stride *= wk_greater(sizes.values[order[i]], 1);
  }
}

bool wk_is_contiguous(const wk_tensor *x) {
  int64_t stride = 1;
  for (int d = x->rank - 1; d >= 0; d--) {
    if (x->sizes[d] != 1 && x->strides[d] != stride) return wk_numel(x) == 0;
    stride *= x->sizes[d];
  }
  return true;
}

bool wk_is_dense(const wk_tensor *x) {
  /* Some dimension must step by 1, another by the size of that one, and so on to the last. */
  int64_t numel = wk_numel(x);
  for (int64_t covered = 1; covered < numel;) {
    int d = 0;
    while (d < x->rank && (x->sizes[d] == 1 || x->strides[d] != covered))
      d++;
    if (d == x->rank) return false;
    covered *= x->sizes[d];
  }
  return true;
}

bool wk_repeats_elements(const wk_tensor *x) {
  for (int d = 0; d < x->rank; d++)
    if (x->sizes[d] > 1 && x->strides[d] == 0) return wk_numel(x) > 0;
  return false;
}

/* Positive if dimension `a` belongs outside `b`, negative if inside, and 0 if no input has a view.
 * Earlier inputs decide first. */
static int compare_dims(wk_dims sizes, wk_tensors inputs, int a, int b) {
  for (int i = 0; i < inputs.count; i++) {
    const wk_tensor *x = inputs.values[i];
    int skipped = sizes.count - x->rank;
    if (a < skipped || b < skipped) continue;
    int64_t stride_a = x->sizes[a - skipped] == sizes.values[a] ? x->strides[a - skipped] : 0;
    int64_t stride_b = x->sizes[b - skipped] == sizes.values[b] ? x->strides[b - skipped] : 0;
    if (stride_a == 0 || stride_b == 0) continue;
    if (stride_a != stride_b) return stride_a < stride_b ? -1 : 1;
    if (sizes.values[a] > sizes.values[b]) return 1;
  }
  return 0;
}

void wk_memory_order(wk_dims sizes, wk_tensors inputs, int *order) {
  /* An insertion sort that passes over undecided pairs. They make the relation intransitive, so
   * another sort would give other strides than ATen's. */
  for (int i = 0; i < sizes.count; i++) {
    order[i] = sizes.count - 1 - i;
    for (int moving = i, j = i - 1; j >= 0; j--) {
      int verdict = compare_dims(sizes, inputs, order[j], order[moving]);
      if (verdict < 0) break;
      if (verdict == 0) continue;
      int outer = order[j];
      order[j] = order[moving];
      order[moving] = outer;
      moving = j;
    }
  }
}

bool wk_view_strides(const wk_tensor *x, wk_dims sizes, int64_t *strides) {
  if (wk_numel(x) <= 1) {
    wk_contiguous_strides(sizes, strides);
    return true;
  }
  /* From the inside out, cut each new dimension from a run of evenly spaced elements. */
  int next = x->rank - 1;
  int64_t run = 1;
  int64_t step = x->strides[next];
  for (int d = sizes.count - 1; d >= 0; d--) {
    while (run % sizes.values[d] != 0) {
      while (x->sizes[next] == 1)
        next--;
      if (run == 1) step = x->strides[next];
      if (x->strides[next] != run * step) return false;
      run *= x->sizes[next--];
    }
    strides[d] = step;
    step *= sizes.values[d];
    run /= sizes.values[d];
  }
  return true;
}

typedef struct byte_range {
  int64_t begin, end;
} byte_range;

static byte_range reach(const wk_tensor *x) {
  byte_range range = {x->offset, x->offset + 1};
  for (int d = 0; d < x->rank; d++) {
    int64_t distance = (x->sizes[d] - 1) * x->strides[d];
    *(distance < 0 ? &range.begin : &range.end) += distance;
  }
  return (byte_range){range.begin * wk_width(x->dtype), range.end * wk_width(x->dtype)};
}

int64_t wk_reach_bytes(const wk_tensor *x) {
  return wk_numel(x) ? reach(x).end : 0;
}

static bool same_elements(const wk_tensor *a, const wk_tensor *b) {
  if (a->offset != b->offset || wk_width(a->dtype) != wk_width(b->dtype)) return false;
  for (int d = -1; d >= -wk_greater(a->rank, b->rank); d--) {
    if (wk_size(a, d) != wk_size(b, d)) return false;
    if (wk_size(a, d) > 1 && wk_stride(a, d) != wk_stride(b, d)) return false;
  }
  return true;
}

wk_overlap wk_overlap_of(const wk_tensor *a, const wk_tensor *b) {
  if (!a->buffer || a->buffer != b->buffer) return WK_OVERLAP_NONE;
  if (same_elements(a, b)) return WK_OVERLAP_SAME;
  if (wk_numel(a) == 0 || wk_numel(b) == 0) return WK_OVERLAP_NONE;
  byte_range first = reach(a);
  byte_range second = reach(b);
  if (first.end <= second.begin || second.end <= first.begin) return WK_OVERLAP_NONE;
  return wk_is_dense(a) && wk_is_dense(b) ? WK_OVERLAP_PARTIAL : WK_OVERLAP_MAYBE;
}

/* Sums of products in Einstein's notation. The operands are contracted from the left, each pair by
 * one batched product. */
#include "ops/ops.h"

#include <ctype.h>
#include <string.h>

/* A label is a letter's code. The dimensions of an ellipsis get 0, 1, 2... from its end. */
enum { LABELS = 128 };

typedef struct term {
  int labels[WK_MAX_RANK];
  int count;
  wk_tensor *x;
} term;

static int place_of(const term *t, int label) {
  for (int i = 0; i < t->count; i++)
    if (t->labels[i] == label) return i;
  return -1;
}

static void push(wk_scope *s, term *t, int label) {
  if (t->count == WK_MAX_RANK)
    wk_fail(s, WK_ERROR_VALUE, "needs more than %d dimensions", WK_MAX_RANK);
  else
    t->labels[t->count++] = label;
}

/* Reads up to a comma or an arrow. An ellipsis stands for `dots` dimensions. */
static term read_term(wk_scope *s, const char **at, int dots) {
  term t = {.count = 0};
  bool has_dots = false;
  for (; **at && **at != ',' && **at != '-' && wk_ok(s); ++*at) {
    if ((unsigned char)**at < LABELS && isalpha((unsigned char)**at)) {
      push(s, &t, **at);
    } else if (strncmp(*at, "...", 3) == 0 && !has_dots) {
      has_dots = true;
      *at += 2;
      for (int label = dots - 1; label >= 0; label--)
        push(s, &t, label);
    } else if (**at != ' ') {
      wk_fail(s, WK_ERROR_VALUE, "expected letters and at most one ellipsis, got \"%s\"", *at);
    }
  }
  return t;
}

static void drop(term *t, int place) {
  memmove(&t->labels[place], &t->labels[place + 1], (size_t)(--t->count - place) * sizeof(int));
}

/* Gives each label one dimension: one that stands twice means a diagonal. */
static term read_operand(wk_scope *s, const char **at, wk_tensor *x) {
  const char *start = *at;
  term t = read_term(s, at, x->rank - read_term(s, &start, 0).count);
  if (t.count != x->rank)
    wk_fail(s, WK_ERROR_VALUE, "the equation has %d labels for sizes %s", t.count,
            wk_show(wk_sizes(x)).text);
  for (int i = 0; i < t.count && wk_ok(s); i++) {
    int first = place_of(&t, t.labels[i]);
    if (first == i) continue;
    if (x->sizes[first] != x->sizes[i])
      wk_fail(s, WK_ERROR_VALUE, "the label %c stands twice in sizes %s", t.labels[i],
              wk_show(wk_sizes(x)).text);
    x = wk_movedim(s, wk_diagonal(s, x, 0, first, i), WK_DIMS(-1), WK_DIMS(first));
    drop(&t, i--);
  }
  t.x = x;
  return t;
}

/* With no arrow, the result has the ellipsis, and then the letters that stand once, in order. */
static term read_result(wk_scope *s, const char *equation, const char *at, const int *uses) {
  int dots = 0;
  while (dots < WK_MAX_RANK && uses[dots])
    dots++;
  if (*at) {
    if (strncmp(at, "->", 2) != 0)
      wk_fail(s, WK_ERROR_VALUE, "the equation has more terms than operands");
    at += wk_ok(s) ? 2 : 0;
    term t = read_term(s, &at, dots);
    for (int i = 0; i < t.count; i++)
      if (!uses[t.labels[i]] || place_of(&t, t.labels[i]) != i)
        wk_fail(s, WK_ERROR_VALUE, "the result's label %c must be an operand's, and stand once",
                t.labels[i]);
    if (*at) wk_fail(s, WK_ERROR_VALUE, "expected the equation to end before \"%s\"", at);
    return t;
  }
  term t = read_term(s, &(const char *){"..."}, dots);
  for (int label = 'A'; label < LABELS; label++)
    if (uses[label] && strchr(equation, label) == strrchr(equation, label)) push(s, &t, label);
  return t;
}

static int64_t size_of(const term *t, int label) {
  int place = place_of(t, label);
  return place < 0 ? 1 : wk_size(t->x, place);
}

/* Sums over the labels that are no longer needed, unless `other` varies along them too. */
static void reduce(wk_scope *s, term *t, const int *uses, const term *other) {
  for (int i = t->count - 1; i >= 0; i--) {
    if (uses[t->labels[i]] || (other && size_of(other, t->labels[i]) != 1 && wk_size(t->x, i) != 1))
      continue;
    t->x = wk_sum(s, t->x, WK_DIMS(i), false, t->x->dtype);
    drop(t, i);
  }
}

/* `t` with the dimensions of `order`, which are of size 1 where it lacks a label. */
static wk_tensor *arranged(wk_scope *s, const term *t, const term *order) {
  wk_shape shape = {order->count};
  int64_t strides[WK_MAX_RANK];
  for (int i = 0; i < order->count; i++) {
    shape.sizes[i] = size_of(t, order->labels[i]);
    strides[i] = wk_stride(t->x, place_of(t, order->labels[i]));
  }
  return wk_restride(s, t->x, t->x->offset, wk_shape_dims(&shape), strides);
}

enum { BATCH, ROWS, SUMMED, COLUMNS, GROUPS };

static int group_of(const term *a, const term *b, const int *uses, int label) {
  if (place_of(a, label) < 0 && place_of(b, label) < 0) return GROUPS;
  if (!uses[label]) return SUMMED;
  return size_of(a, label) == 1 ? COLUMNS : size_of(b, label) == 1 ? ROWS : BATCH;
}

static term contract(wk_scope *s, term a, term b, const int *uses) {
  reduce(s, &a, uses, &b);
  reduce(s, &b, uses, &a);
  term left = {.count = 0};
  term right = left;
  term result = left;
  wk_shape shape = {0};
  int64_t sizes[GROUPS] = {1, 1, 1, 1};
  for (int group = 0; group < GROUPS; group++) {
    for (int label = 0; label < LABELS && wk_ok(s); label++) {
      if (group_of(&a, &b, uses, label) != group) continue;
      int64_t size = size_of(group == COLUMNS ? &b : &a, label);
      if ((group == BATCH || group == SUMMED) && size != size_of(&b, label))
        wk_fail(s, WK_ERROR_VALUE, "sizes %s and %s do not agree as the equation says",
                wk_show(wk_sizes(a.x)).text, wk_show(wk_sizes(b.x)).text);
      sizes[group] *= size;
      if (group != COLUMNS) push(s, &left, label);
      if (group != ROWS) push(s, &right, label);
      if (group != SUMMED) push(s, &result, label);
      if (group != SUMMED) wk_shape_push(s, &shape, size);
    }
  }
  wk_tensor *x =
      wk_reshape(s, arranged(s, &a, &left), WK_DIMS(sizes[BATCH], sizes[ROWS], sizes[SUMMED]));
  wk_tensor *y =
      wk_reshape(s, arranged(s, &b, &right), WK_DIMS(sizes[BATCH], sizes[SUMMED], sizes[COLUMNS]));
  result.x =
      wk_reshape(s, sizes[SUMMED] == 1 ? wk_mul(s, x, y) : wk_bmm(s, x, y), wk_shape_dims(&shape));
  return result;
}

static void count_uses(const term *t, int *uses, int change) {
  for (int i = 0; i < t->count; i++)
    uses[t->labels[i]] += change;
}

static term read_next(wk_scope *s, const char **at, wk_tensors tensors, int index) {
  if (index && **at != ',')
    wk_fail(s, WK_ERROR_VALUE, "the equation has fewer terms than operands");
  *at += index && wk_ok(s);
  return read_operand(s, at, tensors.values[index]);
}

/* As in "bij,bjk->bik". The result is never a view, and `path` is ignored. */
WK_OP(einsum, "~einsum", "", (STRING, equation), (TENSORS, tensors), (DIMS, path, None)) {
  int uses[LABELS] = {0}; /* by the result, and the operands that are still to come */
  const char *at = equation;
  for (int i = 0; i < tensors.count && wk_ok(s); i++) {
    term t = read_next(s, &at, tensors, i);
    count_uses(&t, uses, 1);
  }
  term result = read_result(s, equation, at, uses);
  count_uses(&result, uses, 1);
  at = equation;
  term product = {.x = wk_poison};
  for (int i = 0; i < tensors.count && wk_ok(s); i++) {
    term next = read_next(s, &at, tensors, i);
    count_uses(&next, uses, -1);
    product = i ? contract(s, product, next, uses) : next;
  }
  if (!wk_ok(s)) return wk_poison;
  reduce(s, &product, uses, NULL);
  wk_tensor *out = arranged(s, &product, &result);
  return tensors.count == 1 ? wk_prim_clone(s, out, out->dtype) : out;
}

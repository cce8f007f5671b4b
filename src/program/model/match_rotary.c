/* The two concatenations of a rotary embedding. Each becomes one map, and so can be fused. */
#include "program/model/patterns.h"

/* The x of which `value` is the first or the second half, along the last dimension. */
static int halved_by(const wk_editor *e, int value, bool is_second) {
  const wk_graph_node *node = wk_maker(e, value, "slice");
  int x = wk_operand_of(node, 0);
  int64_t half = wk_known_size(e, value, -1);
  if (half <= 0 || wk_known_size(e, x, -1) - half != half ||
      wk_dim_argument(e, node, "dim", x) != -1 || wk_constant_argument(node, "step") != 1)
    return -1;
  bool has_start = wk_node_argument(node, "start")->kind > WK_ITEM_NONE;
  double start = has_start ? wk_constant_argument(node, "start") : 0;
  return (is_second ? start == (double)half || start == (double)-half : start == 0) ? x : -1;
}

static bool put_repeat(wk_editor *e, wk_graph_node *node, int x, int dim) {
  int rank = wk_facts_of(e, x)->sizes.count;
  wk_item *counts = wk_pool_alloc(e->s, e->pool, (size_t)rank, sizeof *counts);
  if (!counts) return false;
  for (int d = 0; d < rank; d++)
    counts[d] = wk_item_number(wk_scalar_int(d == rank + dim ? 2 : 1));
  wk_item list = {WK_ITEM_LIST, rank, .items = counts};
  return wk_replace(e, node, "repeat", WK_ITEMS(wk_item_of(x), list));
}

bool wk_match_rotary(wk_editor *e, wk_graph_node *node) {
  const wk_item *list = &node->arguments[0];
  if (!wk_node_is(node, "cat") || list->kind != WK_ITEM_LIST || list->count != 2 ||
      node->uses.count != 2 || wk_facts_of(e, wk_result_of(node))->is_written)
    return false;
  int first = node->uses.values[0];
  int second = node->uses.values[1];
  int dim = wk_dim_argument(e, node, "dim", first);
  if (dim && first == second) return put_repeat(e, node, first, dim);
  int x = halved_by(e, second, false);
  return dim == -1 && x >= 0 &&
         halved_by(e, wk_operand_of(wk_maker(e, first, "neg"), 0), true) == x &&
         wk_replace(e, node, "wick.rotate_half", WK_ITEMS(wk_item_of(x)));
}

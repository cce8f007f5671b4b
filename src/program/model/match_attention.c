/* Attention that is spelled out, by a model or by PyTorch's decomposition:
 *
 *   softmax(scale * query @ key^T + mask) @ value
 *
 * Between its ops lie copies, casts, and views that regroup the leading dimensions. */
#include "program/model/patterns.h"

#include <math.h>

enum { QUERY, KEY, VALUE, MASK, SCALE, KEY_IS_TURNED, MASK_HIDES, IS_SAFE, IS_FLAT, ARGUMENTS };

/* How far a search goes back along nodes that many others may share. */
enum { MOST_STEPS = 32 };

/* A stack of matrices, which is `factor` times `value`, or times its transposes. */
typedef struct stack {
  int value;
  double factor;
  bool is_turned;
} stack;

static int rank_of(const wk_editor *e, int value) {
  return wk_facts_of(e, value)->sizes.count;
}

static bool have_same_matrices(const wk_editor *e, int a, int b) {
  return rank_of(e, a) >= 2 && rank_of(e, b) >= 2 &&
         wk_known_size(e, a, -1) == wk_known_size(e, b, -1) &&
         wk_known_size(e, a, -2) == wk_known_size(e, b, -2);
}

/* In all but their last `skipped` dimensions. */
static bool lead_alike(const wk_editor *e, int a, int b, int skipped) {
  bool is_alike = rank_of(e, a) == rank_of(e, b) && rank_of(e, a) >= skipped;
  for (int dim = -rank_of(e, a); dim < -skipped; dim++)
    is_alike = is_alike && wk_known_size(e, a, dim) == wk_known_size(e, b, dim);
  return is_alike;
}

/* What a value is a copy of, with the same sizes and dtype. */
static int copied_by(const wk_editor *e, int value) {
  int x = wk_operand_of(wk_maker(e, value, "to to_copy contiguous expand view reshape"), 0);
  bool is_same =
      wk_have_same_sizes(e, x, value) && wk_facts_of(e, x)->dtype == wk_facts_of(e, value)->dtype;
  return is_same ? x : -1;
}

static int uncopied(const wk_editor *e, int value) {
  for (int step = 0; step < MOST_STEPS && copied_by(e, value) >= 0; step++)
    value = copied_by(e, value);
  return value;
}

static int regrouped_by(const wk_editor *e, int value) {
  int x = wk_operand_of(wk_maker(e, value, "view reshape"), 0);
  return have_same_matrices(e, x, value) ? x : copied_by(e, value);
}

/* Each of these steps back over one node, if it can. */

static bool unscale(const wk_editor *e, stack *x) {
  const wk_graph_node *node = wk_maker(e, x->value, "mul div");
  double number = wk_constant_argument(node, "other");
  int source = wk_operand_of(node, 0);
  if (!isnormal(number) || wk_facts_of(e, source)->dtype != wk_facts_of(e, x->value)->dtype)
    return false;
  x->factor *= wk_node_is(node, "div") ? 1 / number : number;
  x->value = source;
  return true;
}

static bool swaps_last_two(const wk_editor *e, const wk_graph_node *node) {
  int x = wk_operand_of(node, 0);
  int rank = rank_of(e, x);
  if (wk_node_is(node, "transpose"))
    return wk_dim_argument(e, node, "dim0", x) * wk_dim_argument(e, node, "dim1", x) == 2;
  const wk_item *order = wk_node_is(node, "permute") ? &node->arguments[1] : NULL;
  if (!order || order->kind != WK_ITEM_LIST || order->count != rank) return wk_node_is(node, "mT");
  for (int d = 0; d < rank; d++) {
    int from = d < rank - 2 ? d : 2 * rank - 3 - d;
    const wk_item *item = &order->items[d];
    if (item->kind != WK_ITEM_NUMBER ||
        (item->number.integer != from && item->number.integer != from - rank))
      return false;
  }
  return true;
}

static bool unturn(const wk_editor *e, stack *x) {
  const wk_graph_node *node = x->is_turned ? wk_maker(e, x->value, "transpose permute mT") : NULL;
  if (!node || !swaps_last_two(e, node)) return false;
  *x = (stack){wk_operand_of(node, 0), x->factor, false};
  return true;
}

static bool move_to(stack *x, int value) {
  if (value >= 0) x->value = value;
  return value >= 0;
}

/* The earliest form of an operand whose leading sizes are those of the scores. */
static stack operand_of(const wk_editor *e, stack x, int scores, bool may_scale) {
  stack found = {-1};
  for (int step = 0; step < MOST_STEPS; step++) {
    if (lead_alike(e, x.value, scores, 2)) found = x;
    if (!move_to(&x, regrouped_by(e, x.value)) && !(may_scale && unscale(e, &x)) && !unturn(e, &x))
      break;
  }
  return found;
}

/* The [batch, heads, length, depth] of which a value repeats each head, or -1. */
static int repeated_by(const wk_editor *e, int value) {
  int spread = uncopied(e, wk_operand_of(wk_maker(e, value, "view reshape"), 0));
  int single = uncopied(e, wk_operand_of(wk_maker(e, spread, "expand"), 0));
  const wk_graph_node *node = wk_maker(e, single, "unsqueeze");
  int x = wk_operand_of(node, 0);
  bool repeats = rank_of(e, value) == 4 && rank_of(e, spread) == 5 &&
                 wk_dim_argument(e, node, "dim", single) == -3 &&
                 lead_alike(e, single, spread, 3) && lead_alike(e, x, value, 3) &&
                 have_same_matrices(e, x, value);
  return repeats ? uncopied(e, x) : -1;
}

/* Steps back through what lies between the two products, none of which may have another use. */
static bool retreat(const wk_editor *e, stack *x, bool may_scale) {
  while (x->value >= 0 && e->values[x->value].uses == 1)
    if (!move_to(x, regrouped_by(e, x->value)) && !move_to(x, wk_cast_source(e, x->value)) &&
        !(may_scale && unscale(e, x)))
      return true;
  return false;
}

typedef struct weighing {
  const wk_graph_node *product; /* of queries and keys */
  int scores, mask;
  bool mask_hides;
  double scale;
} weighing;

static bool find_product(const wk_editor *e, int value, weighing *found) {
  stack x = {value, 1};
  if (!retreat(e, &x, true)) return false;
  found->product = wk_maker(e, x.value, "matmul bmm");
  found->scale = x.factor;
  return found->product != NULL;
}

/* A mask that is only 0 and -inf is better as the bools that it was made of. */
static int added_mask(const wk_editor *e, int mask, bool *hides) {
  const wk_graph_node *node = wk_maker(e, mask, "where masked_fill");
  if (!node) return mask;
  *hides = wk_node_is(node, "masked_fill");
  int test = wk_operand_of(node, *hides);
  if (wk_facts_of(e, test)->dtype == WK_BOOL && wk_filling(e, &node->arguments[!*hides]) == 0 &&
      wk_filling(e, &node->arguments[2]) == -INFINITY)
    return test;
  *hides = false;
  return mask;
}

/* Whether an argument of `node` is the product's scores, and the node does not enlarge them. */
static bool has_scores_at(const wk_editor *e, const wk_graph_node *node, int index,
                          weighing *found) {
  int scores = wk_node_value(node, index);
  return wk_have_same_sizes(e, scores, wk_result_of(node)) && find_product(e, scores, found);
}

static bool find_sum(const wk_editor *e, const wk_graph_node *node, int side, weighing *found) {
  int mask = wk_node_value(node, !side);
  if (!wk_is_float(wk_facts_of(e, mask)->dtype) || wk_constant_argument(node, "alpha") != 1 ||
      !has_scores_at(e, node, side, found))
    return false;
  found->mask = added_mask(e, mask, &found->mask_hides);
  return true;
}

/* `places` are those of the test, and of what stands where it is true and where it is false. */
static bool find_choice(const wk_editor *e, const wk_graph_node *node, const int *places,
                        weighing *found) {
  found->mask = wk_node_value(node, places[0]);
  found->mask_hides = wk_filling(e, &node->arguments[places[1]]) == -INFINITY;
  return wk_facts_of(e, found->mask)->dtype == WK_BOOL &&
         (found->mask_hides || wk_filling(e, &node->arguments[places[2]]) == -INFINITY) &&
         has_scores_at(e, node, places[1 + found->mask_hides], found);
}

static bool find_scores(const wk_editor *e, int value, weighing *found) {
  *found = (weighing){.scores = value, .mask = -1};
  if (find_product(e, value, found)) return true;
  stack x = {value, 1};
  const wk_graph_node *node =
      retreat(e, &x, false) ? wk_maker(e, x.value, "add where masked_fill") : NULL;
  if (!node) return false;
  found->scores = x.value;
  if (wk_node_is(node, "add")) return find_sum(e, node, 0, found) || find_sum(e, node, 1, found);
  return find_choice(e, node, wk_node_is(node, "where") ? (int[]){0, 1, 2} : (int[]){1, 2, 0},
                     found);
}

static wk_item flag(bool value) {
  return wk_item_number(wk_scalar_bool(value));
}

static bool have_one_dtype(const wk_editor *e, const int *parts, int result) {
  wk_dtype dtype = wk_facts_of(e, result)->dtype;
  wk_dtype mask = wk_facts_of(e, parts[MASK])->dtype;
  for (int i = QUERY; i <= VALUE; i++)
    if (wk_facts_of(e, parts[i])->dtype != dtype) return false;
  return parts[MASK] < 0 || mask == WK_BOOL || mask == WK_FLOAT32 || mask == dtype;
}

static bool multiplies_stacks(const wk_editor *e, const wk_graph_node *product) {
  return lead_alike(e, wk_operand_of(product, 0), wk_operand_of(product, 1), 2);
}

static bool match_products(wk_editor *e, wk_graph_node *node) {
  stack weights = {wk_node_value(node, 0), 1};
  const wk_graph_node *softmax =
      retreat(e, &weights, false) ? wk_maker(e, weights.value, "softmax softmax_int safe_softmax")
                                  : NULL;
  weighing w;
  if (wk_dim_argument(e, softmax, "dim", weights.value) != -1 ||
      !find_scores(e, wk_operand_of(softmax, 0), &w) || !multiplies_stacks(e, node) ||
      !multiplies_stacks(e, w.product))
    return false;
  stack q = operand_of(e, (stack){wk_operand_of(w.product, 0), 1}, w.scores, true);
  stack k = operand_of(e, (stack){wk_operand_of(w.product, 1), 1, true}, w.scores, true);
  stack v = operand_of(e, (stack){wk_node_value(node, 1), 1}, w.scores, false);
  int parts[] = {q.value, k.value, v.value, w.mask};
  if (!k.is_turned && lead_alike(e, repeated_by(e, k.value), repeated_by(e, v.value), 2)) {
    parts[KEY] = repeated_by(e, k.value);
    parts[VALUE] = repeated_by(e, v.value);
  }
  int result = wk_result_of(node);
  bool is_flat = !lead_alike(e, result, w.scores, 2);
  if (!have_one_dtype(e, parts, result) || wk_facts_of(e, result)->is_written ||
      (is_flat && (rank_of(e, result) != 3 || rank_of(e, w.scores) < 3)))
    return false;
  return wk_replace(e, node, "wick.attention",
                    WK_ITEMS(wk_item_of(parts[QUERY]), wk_item_of(parts[KEY]),
                             wk_item_of(parts[VALUE]), wk_item_of(w.mask),
                             wk_item_number(wk_scalar_float(w.scale * q.factor * k.factor)),
                             flag(k.is_turned), flag(w.mask_hides),
                             flag(wk_node_is(softmax, "safe_softmax")), flag(is_flat)));
}

/* Attention computes in float32 by itself. If its operands were widened only for that, and its
 * result is narrowed again, it takes them as they were. The nodes up to the cast then get the
 * narrow dtype, and the cast only copies. */
static bool match_narrowing(wk_editor *e, const wk_graph_node *cast) {
  int chain[MOST_STEPS] = {wk_node_value(cast, 0)};
  int count = 1;
  const char *moves = "view reshape permute transpose contiguous clone";
  for (; count < MOST_STEPS && wk_sole_maker(e, chain[count - 1], moves); count++)
    chain[count] = wk_operand_of(wk_sole_maker(e, chain[count - 1], moves), 0);
  wk_graph_node *node = wk_sole_maker(e, chain[count - 1], "wick.attention");
  int result = wk_result_of(cast);
  if (!node || wk_facts_of(e, chain[0])->dtype != WK_FLOAT32 ||
      wk_width(wk_facts_of(e, result)->dtype) != 2)
    return false;
  wk_item arguments[ARGUMENTS];
  int parts[] = {[MASK] = wk_node_value(node, MASK)};
  for (int i = 0; i < ARGUMENTS; i++) {
    if (i <= VALUE) parts[i] = wk_cast_source(e, wk_node_value(node, i));
    arguments[i] = i <= VALUE ? wk_item_of(parts[i]) : node->arguments[i];
  }
  if (!have_one_dtype(e, parts, result)) return false;
  for (int i = 0; i < count; i++)
    e->graph->facts[chain[i]].dtype = wk_facts_of(e, result)->dtype;
  return wk_replace(e, node, "wick.attention", arguments, ARGUMENTS);
}

/* where(every score of the row is -inf, 0, softmax(scores)) */
static bool match_safe_softmax(wk_editor *e, wk_graph_node *node) {
  const wk_graph_node *softmax = wk_maker(e, wk_node_value(node, 2), "softmax");
  const wk_graph_node *any =
      wk_maker(e, wk_operand_of(wk_maker(e, wk_node_value(node, 0), "logical_not"), 0), "any");
  const wk_graph_node *test =
      wk_maker(e, wk_operand_of(wk_maker(e, wk_operand_of(any, 0), "logical_not"), 0), "eq");
  int x = wk_operand_of(softmax, 0);
  int dim = wk_dim_argument(e, softmax, "dim", x);
  return dim && wk_operand_of(test, 0) == x && wk_constant_argument(test, "other") == -INFINITY &&
         wk_dim_argument(e, any, "dim", x) == dim && wk_constant_argument(any, "keepdim") == 1 &&
         wk_filling(e, &node->arguments[1]) == 0 && wk_have_same_sizes(e, x, wk_result_of(node)) &&
         wk_facts_of(e, x)->dtype == wk_facts_of(e, wk_result_of(node))->dtype &&
         wk_replace(e, node, "_safe_softmax",
                    WK_ITEMS(wk_item_of(x), wk_item_number(wk_scalar_int(dim))));
}

/* The result lies as the query does, and is nearly always turned back to how the query was made. */
static bool match_copied_query(wk_editor *e, wk_graph_node *node) {
  wk_item arguments[WK_MAX_ARGUMENTS];
  for (int i = 0; i < node->argument_count; i++)
    arguments[i] = node->arguments[i];
  int query = uncopied(e, wk_node_value(node, QUERY));
  arguments[QUERY] = wk_item_of(query);
  return query != wk_node_value(node, QUERY) && wk_is_row_major(e, query) &&
         !wk_facts_of(e, wk_result_of(node))->is_written &&
         wk_replace(e, node, node->target, arguments, node->argument_count);
}

bool wk_match_attention(wk_editor *e, wk_graph_node *node) {
  if (wk_node_is(node, "scaled_dot_product_attention")) return match_copied_query(e, node);
  if (wk_node_is(node, "where")) return match_safe_softmax(e, node);
  if (wk_node_is(node, "to _to_copy")) return match_narrowing(e, node);
  return wk_node_is(node, "matmul bmm") && match_products(e, node);
}

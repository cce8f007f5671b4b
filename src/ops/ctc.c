/* Connectionist temporal classification, of log-probabilities [time, batch, classes]. A path goes
 * through the states blank, label, blank, ..., blank, and each moment is one map over all states.
 */
#include "ops/along.h"
#include "ops/notation.h"

#include <math.h>
#include <stdlib.h>

typedef struct problem {
  wk_tensor *log_probs, *targets;
  wk_dims input_lengths, target_lengths;
  int64_t blank;
} problem;

typedef struct trellis {
  wk_tensor *classes;   /* [batch, states] */
  wk_tensor *last;      /* [batch, 1]: each sample's last state */
  wk_tensor *durations; /* [batch, 1] */
  wk_tensor *emissions; /* [time + 1, batch, states]. Past its end a sample is in its last state. */
} trellis;

/* Gives the longest target. */
static int64_t check_problem(wk_scope *s, const problem *p) {
  int64_t batch = wk_size(p->log_probs, 1);
  wk_check_rank(s, p->log_probs, "log_probs", 3);
  wk_check_float(s, p->log_probs);
  wk_check_indices(s, p->targets);
  if (p->blank < 0 || p->blank >= wk_size(p->log_probs, 2))
    wk_fail(s, WK_ERROR_VALUE, "`blank` must be one of the classes, got %" PRId64, p->blank);
  if (p->input_lengths.count != batch || p->target_lengths.count != batch || batch == 0)
    wk_fail(s, WK_ERROR_VALUE, "expected a batch, and two lengths for each of its %" PRId64, batch);
  if (p->targets->rank != 1 && wk_check_rank(s, p->targets, "targets", 2))
    wk_check_has_sizes(s, p->targets, "targets", WK_DIMS(batch, p->targets->sizes[1]));
  int64_t longest = 0;
  int64_t room = wk_size(p->targets, -1);
  for (int i = 0; i < batch && wk_ok(s); i++) {
    int64_t duration = p->input_lengths.values[i];
    int64_t length = p->target_lengths.values[i];
    if (duration < 0 || duration > p->log_probs->sizes[0] || length < 0 || length > room)
      wk_fail(s, WK_ERROR_VALUE, "the lengths %s of sample %d do not fit its input and its target",
              wk_show(WK_DIMS(duration, length)).text, i);
    else if (p->targets->rank == 1)
      room -= length;
    longest = wk_greater(longest, length);
  }
  return longest;
}

static wk_tensor *column_of(wk_scope *s, wk_device *device, wk_dims values) {
  return wk_tensor_from_host(s, device, WK_INT64, WK_DIMS(values.count, 1), values.values);
}

static trellis trellis_of(wk_scope *s, const problem *p) {
  int64_t longest = check_problem(s, p);
  if (!wk_ok(s)) return (trellis){wk_poison, wk_poison, wk_poison, wk_poison};
  wk_device *device = p->log_probs->device;
  int64_t moments = p->log_probs->sizes[0];
  int64_t batch = p->log_probs->sizes[1];
  int64_t states = 2 * longest + 1;
  wk_tensor *length = column_of(s, device, p->target_lengths);
  wk_tensor *place = wk_counting_along(s, longest, 1);
  wk_tensor *labels = wk_narrowed(s, p->targets, 1, 0, longest);
  if (p->targets->rank == 1) {
    wk_tensor *end = wk_cumsum(s, length, 0, WK_INT64);
    wk_tensor *at =
        WK_MAP(s, WK_INT64, "place < length ? end - length + place : 0", place, length, end);
    labels = wk_index(s, p->targets, WK_TENSORS(at));
  }
  int64_t blank = p->blank;
  trellis t = {wk_full(s, WK_DIMS(batch, states), wk_scalar_int(blank), WK_INT64, device),
               wk_mul(s, length, wk_int(s, 2)), column_of(s, device, p->input_lengths)};
  WK_MAP_INTO(s, wk_slice(s, t.classes, 1, WK_ONE, WK_NO_SCALAR, 2),
              "place < length ? labels : blank", place, length, labels, blank);

  wk_dtype dtype = wk_compute_dtype(p->log_probs->dtype);
  wk_tensor *all = wk_zeros(s, WK_DIMS(moments + 1, batch, states), dtype, device);
  wk_move_along(s, WK_GATHER, wk_narrowed(s, all, 0, 0, moments), wk_cast(s, p->log_probs, dtype),
                2, t.classes, WK_ERROR_VALUE);
  wk_tensor *state = wk_counting_along(s, states, 1);
  wk_tensor *last = t.last;
  wk_tensor *is_over = wk_ge(s, wk_counting_along(s, moments + 1, 3), t.durations);
  double never = -INFINITY;
  t.emissions =
      WK_MAP_INTO(s, all, "state > last ? never : !is_over ? all : state < last ? never : 0", state,
                  last, is_over, all, never);
  return t;
}

/* The log-probability of all paths up to each moment and state, or with a `direction` of -1 from
 * there on. Both count that moment's emission. */
static wk_tensor *sweep(wk_scope *s, const trellis *t, int direction) {
  enum { MARGIN = 2 }; /* of states that no path reaches, on each side */
  int64_t moments = wk_size(t->emissions, 0);
  int64_t batch = wk_size(t->emissions, 1);
  int64_t states = wk_size(t->emissions, 2);
  wk_tensor *wide = wk_full(s, WK_DIMS(moments + 2, batch, states + 2 * (int64_t)MARGIN),
                            wk_scalar_float(-INFINITY), t->emissions->dtype, t->emissions->device);
  wk_tensor *paths = wk_narrowed(s, wide, 2, MARGIN, states);
  wk_tensor *outset = wk_select(s, paths, 0, direction > 0 ? 0 : -1);
  wk_scatter_value_out(s, outset, outset, 1, wk_mul(s, t->last, wk_int(s, direction < 0)),
                       wk_scalar_int(0), NULL);
  wk_tensor *may_skip =
      wk_ne(s, t->classes, wk_roll(s, t->classes, WK_DIMS(2 * (int64_t)direction), WK_DIMS(1)));
  for (int64_t i = 0; i < moments && wk_ok(s); i++) {
    wk_frame frame = wk_frame_open(s);
    int64_t now = direction > 0 ? i : moments - 1 - i;
    wk_tensor *stay = wk_select(s, paths, 0, now + 1 - direction);
    wk_tensor *step = wk_narrowed(s, stay, 1, -direction, states);
    wk_tensor *skip = wk_narrowed(s, step, 1, -direction, states);
    wk_tensor *emission = wk_select(s, t->emissions, 0, now);
    WK_MAP_INTO(s, wk_select(s, paths, 0, now + 1),
                "logaddexp(stay, may_skip ? logaddexp(step, skip) : step) + emission", stay, step,
                skip, may_skip, emission);
    wk_frame_close(s, frame, NULL);
  }
  return wk_narrowed(s, paths, 0, 1, moments);
}

/* Each sample's negative log-likelihood, and the forward sums as [batch, time, states]. The targets
 * are padded, or joined into a vector. */
WK_OP2(ctc_loss, "_ctc_loss", "", (TENSOR, log_probs), (TENSOR, targets), (DIMS, input_lengths),
       (DIMS, target_lengths), (INT, blank, 0), (BOOL, zero_infinity, False)) {
  trellis t = trellis_of(s, &(problem){log_probs, targets, input_lengths, target_lengths, blank});
  wk_tensor *alpha = sweep(s, &t, 1);
  wk_tensor *total = wk_select(s, wk_gather(s, wk_select(s, alpha, 0, -1), 1, t.last, false), 1, 0);
  alpha = wk_transpose(s, wk_narrowed(s, alpha, 0, 0, wk_size(log_probs, 0)), 0, 1);
  return (wk_pair){WK_MAP(s, log_probs->dtype, "-total", total),
                   wk_prim_clone(s, alpha, log_probs->dtype)};
}

/* As in ATen, this is the gradient before a log-softmax that gave `log_probs`. */
WK_OP(ctc_loss_backward, "_ctc_loss_backward", "", (TENSOR, grad), (TENSOR, log_probs),
      (TENSOR, targets), (DIMS, input_lengths), (DIMS, target_lengths),
      (TENSOR, neg_log_likelihood), (TENSOR, log_alpha), (INT, blank),
      (BOOL, zero_infinity, False)) {
  trellis t = trellis_of(s, &(problem){log_probs, targets, input_lengths, target_lengths, blank});
  int64_t moments = wk_size(log_probs, 0);
  wk_tensor *emission = wk_narrowed(s, t.emissions, 0, 0, moments);
  wk_tensor *alpha = wk_transpose(s, log_alpha, 0, 1);
  wk_tensor *beta = wk_narrowed(s, sweep(s, &t, -1), 0, 0, moments);
  wk_tensor *loss = wk_reshape(s, neg_log_likelihood, wk_sizes(t.last));
  wk_tensor *visits = WK_MAP_INTO(s, wk_new(s, grad->device, emission->dtype, wk_sizes(emission)),
                                  "isinf(emission) ? 0 : exp(alpha + beta - emission + loss)",
                                  emission, alpha, beta, loss);
  wk_tensor *uses = wk_zeros(s, wk_sizes(log_probs), emission->dtype, grad->device);
  wk_move_along(s, WK_SCATTER_ADD, visits, uses, 2, t.classes, WK_ERROR_VALUE);

  wk_tensor *now = wk_counting_along(s, moments, 3);
  wk_tensor *duration = t.durations;
  wk_tensor *counts = WK_MAP(s, WK_BOOL, "now < duration && !(zero_infinity && isinf(loss))", now,
                             duration, zero_infinity, loss);
  grad = wk_reshape(s, grad, wk_sizes(loss));
  return WK_MAP_INTO(s, wk_new(s, grad->device, log_probs->dtype, wk_sizes(log_probs)),
                     "counts ? (exp(log_probs) - uses + (loss - loss)) * grad : 0", counts,
                     log_probs, uses, loss, grad);
}

/* The elements of a vector on the host, for free(). This waits. */
static int64_t *read_lengths(wk_scope *s, wk_tensor *x, wk_dims *lengths) {
  size_t size_bytes = (size_t)wk_numel(x) * sizeof(int64_t);
  int64_t *values = wk_check_indices(s, x) ? wk_host_alloc(s, size_bytes + 1) : NULL;
  wk_tensor_to_host(s, wk_cast(s, x, WK_INT64), values, size_bytes);
  *lengths = (wk_dims){values, wk_ok(s) ? (int)wk_numel(x) : 0};
  return values;
}

/* The same two with the lengths in tensors, for which they wait. */
WK_OP2(ctc_loss_tensor, "_ctc_loss.Tensor", "", (TENSOR, log_probs), (TENSOR, targets),
       (TENSOR, input_lengths), (TENSOR, target_lengths), (INT, blank, 0),
       (BOOL, zero_infinity, False)) {
  wk_dims lengths[2];
  int64_t *inputs = read_lengths(s, input_lengths, &lengths[0]);
  int64_t *labels = read_lengths(s, target_lengths, &lengths[1]);
  wk_pair out = wk_ctc_loss(s, log_probs, targets, lengths[0], lengths[1], blank, zero_infinity);
  free(inputs);
  free(labels);
  return out;
}

WK_OP(ctc_loss_backward_tensor, "_ctc_loss_backward.Tensor", "", (TENSOR, grad),
      (TENSOR, log_probs), (TENSOR, targets), (TENSOR, input_lengths), (TENSOR, target_lengths),
      (TENSOR, neg_log_likelihood), (TENSOR, log_alpha), (INT, blank),
      (BOOL, zero_infinity, False)) {
  wk_dims lengths[2];
  int64_t *inputs = read_lengths(s, input_lengths, &lengths[0]);
  int64_t *labels = read_lengths(s, target_lengths, &lengths[1]);
  wk_tensor *out = wk_ctc_loss_backward(s, grad, log_probs, targets, lengths[0], lengths[1],
                                        neg_log_likelihood, log_alpha, blank, zero_infinity);
  free(inputs);
  free(labels);
  return out;
}

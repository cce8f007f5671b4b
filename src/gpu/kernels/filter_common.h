/* What the kernels for the gradient of a weight share. `a` is the input, and `b` the gradient of
 * the output. INDEX holds every offset and coordinate. */

#define MATMUL_PARAMETERS                                                                          \
  ARGS(wk_filter_args), BUFFER(1, T, out), BUFFER(2, const S, a), BUFFER(3, const S, b),           \
      BUFFER(4, const S, addend)

/* An element of a window: how far it is from the corner, in the input and the weight and on
 * each axis. */
typedef struct {
  INDEX input, weight, moves[WK_AXES];
} term;

INLINE term term_at(ARGUMENT const wk_filter_args *args, INDEX group, INDEX number) {
  term at = {0, 0, {0, 0, 0}};
  UNROLL
  for (int i = WK_LAST_AXIS; i >= 0; i--) {
    INDEX tap = take_digit(&number, args->axes[i].taps);
    at.moves[i] = tap * (INDEX)args->axes[i].dilation;
    at.input += at.moves[i] * (INDEX)args->axes[i].in;
    at.weight += tap * (INDEX)args->axes[i].weight;
  }
  at.input += (group * (INDEX)args->in_channels + number) * (INDEX)args->in_channel;
  at.weight += group * (INDEX)args->weight_group + number * (INDEX)args->weight_in;
  return at;
}

/* A place of the output: where it is there, and where its window's corner is. */
typedef struct {
  INDEX output, input, corner[WK_AXES];
} window;

INLINE window window_at(ARGUMENT const wk_filter_args *args, INDEX place) {
  window at = {0, 0, {0, 0, 0}};
  UNROLL
  for (int i = WK_LAST_AXIS; i >= 0; i--) {
    INDEX index = take_digit(&place, args->axes[i].outputs);
    at.corner[i] = index * (INDEX)args->axes[i].stride - (INDEX)args->axes[i].padding;
    at.input += at.corner[i] * (INDEX)args->axes[i].in;
    at.output += index * (INDEX)args->axes[i].out;
  }
  at.input += place * (INDEX)args->in_batch;
  at.output += place * (INDEX)args->out_batch;
  return at;
}

INLINE bool is_inside(ARGUMENT const wk_filter_args *args, window place, term element, int axis) {
  INDEX x = place.corner[axis] + element.moves[axis];
  return x >= 0 && x < (INDEX)args->axes[axis].inputs;
}

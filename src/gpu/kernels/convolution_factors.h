/* A convolution as the factors of a tiled product. A row of `a` is the window of one place, read
 * from the input as it is needed. A column of `b` is the filter of one output channel, and each
 * group is a product of its own. Both run along k as the weight lies in memory. */

#define MATMUL_PARAMETERS CONVOLUTION_PARAMETERS

typedef struct {
  i64 batch, row, column;
} block;

INLINE block find_block(ARGUMENT const wk_convolution_args *args, u32 group, int rows,
                        int columns) {
  block mine;
  mine.column = (i64)(group % args->across) * columns;
  mine.batch = group / args->across % args->groups;
  mine.row = (i64)(group / args->across / args->groups) * rows;
  return mine;
}

/* Where each of a thread's lines starts. Those beyond the edges repeat the last. */
typedef struct {
  bool a_along_k, b_along_k;
  INDEX inputs[FETCHES], corners[FETCHES][WK_AXES], weights[FETCHES];
} factors;

INLINE factors factors_of(ARGUMENT const wk_convolution_args *args, block mine, u32 me) {
  factors both;
  both.a_along_k = both.b_along_k = true;
  UNROLL
  for (int i = 0; i < FETCHES; i++) {
    u32 line = line_of(true, i * THREADS + me);
    i64 at[WK_PLACE_BIAS];
    locate(&args->loop, LESSER((u32)mine.row + line, args->loop.count - 1), WK_PLACE_BIAS, at);
    both.inputs[i] = (INDEX)(at[WK_PLACE_IN] + mine.batch * args->in_channels * args->in_channel);
    UNROLL
    for (int axis = 0; axis < WK_AXES; axis++)
      both.corners[i][axis] = (INDEX)at[WK_PLACE_CORNER + axis];
    i64 channel = LESSER(mine.column + line, args->out_channels - 1);
    both.weights[i] =
        (INDEX)(at[WK_PLACE_WEIGHT] + mine.batch * args->weight_group + channel * args->weight_out);
  }
  return both;
}

/* How far one step along k is from the start of a line. */
typedef struct {
  INDEX input, weight, moves[WK_AXES];
} term;

INLINE term term_at(ARGUMENT const wk_convolution_args *args, INDEX depth) {
  term at = {0, 0, {0, 0, 0}};
  INDEX channel = args->channels_last ? take_digit(&depth, args->in_channels) : 0;
  UNROLL
  for (int axis = WK_LAST_AXIS; axis >= 0; axis--) {
    if (args->axes[axis].taps == 1) continue;
    INDEX tap = take_digit(&depth, args->axes[axis].taps);
    at.moves[axis] = tap * (INDEX)args->axes[axis].dilation;
    at.input += at.moves[axis] * (INDEX)args->axes[axis].in;
    at.weight += tap * (INDEX)args->axes[axis].weight;
  }
  at.input += (channel + depth) * (INDEX)args->in_channel;
  at.weight += (channel + depth) * (INDEX)args->weight_in;
  return at;
}

INLINE void fetch(ARGUMENT const wk_convolution_args *args, GLOBAL const S *a, GLOBAL const S *b,
                  PRIVATE const factors *both, i64 start, u32 me, PRIVATE T *from_a,
                  PRIVATE T *from_b) {
  i64 depth = start + depth_of(true, me);
  bool exists = depth < args->k;
  term at = {0, 0, {0, 0, 0}};
  if (exists) at = term_at(args, (INDEX)depth);
  UNROLL
  for (int i = 0; i < FETCHES; i++) {
    bool inside = exists;
    UNROLL
    for (int axis = 0; axis < WK_AXES; axis++)
      inside =
          inside && IS_WITHIN(both->corners[i][axis] + at.moves[axis], args->axes[axis].inputs);
    from_a[i] = inside ? LOAD(S, a[both->inputs[i] + at.input]) : ZERO;
    from_b[i] = exists ? LOAD(S, b[both->weights[i] + at.weight]) : ZERO;
  }
}

INLINE void finish(ARGUMENT const wk_convolution_args *args, GLOBAL S *out, GLOBAL const S *bias,
                   i64 group, i64 row, i64 column, T sum) {
  i64 place;
  locate(&args->loop, (u32)row, 1, &place);
  if (row >= args->loop.count || column >= args->out_channels) return;
  i64 channel = group * args->out_channels + column;
  if (args->adds) sum = F(add)(sum, LOAD(S, bias[args->loop.offsets[WK_PLACE_BIAS] + channel]));
  out[place + channel * args->out_channel] = STORE(S, sum);
}

/* The gradient of a weight as the factors of a tiled product, whose sums run along places. A row of
 * `a` is an element of the window, and a column of `b` an output channel. Each group of channels in
 * each chunk is a product of its own. */

/* A thread's lines. Those beyond the edges repeat the last. */
typedef struct {
  bool a_along_k, b_along_k;
  i64 first_place;
  term elements[FETCHES];
  INDEX channels[FETCHES];
} factors;

INLINE factors factors_of(ARGUMENT const wk_filter_args *args, block mine, u32 me) {
  factors both;
  both.a_along_k = both.b_along_k = true;
  both.first_place = mine.batch / args->groups * args->k;
  i64 group = mine.batch % args->groups;
  UNROLL
  for (int i = 0; i < FETCHES; i++) {
    u32 line = line_of(true, i * THREADS + me);
    both.elements[i] =
        term_at(args, (INDEX)group, (INDEX)LESSER(mine.row + line, args->window - 1));
    i64 channel = group * args->out_channels + LESSER(mine.column + line, args->out_channels - 1);
    both.channels[i] = (INDEX)(channel * args->out_channel);
  }
  return both;
}

INLINE void fetch(ARGUMENT const wk_filter_args *args, GLOBAL const S *a, GLOBAL const S *b,
                  PRIVATE const factors *both, i64 start, u32 me, PRIVATE T *from_a,
                  PRIVATE T *from_b) {
  i64 depth = start + depth_of(true, me);
  bool exists = depth < args->k && both->first_place + depth < args->places;
  window place = window_at(args, exists ? (INDEX)(both->first_place + depth) : 0);
  UNROLL
  for (int i = 0; i < FETCHES; i++) {
    bool inside = exists;
    UNROLL
    for (int axis = 0; axis < WK_AXES; axis++)
      inside = inside && is_inside(args, place, both->elements[i], axis);
    from_a[i] = inside ? LOAD(S, a[args->in + (place.input + both->elements[i].input)]) : ZERO;
    from_b[i] = exists ? LOAD(S, b[args->out + (place.output + both->channels[i])]) : ZERO;
  }
}

INLINE void finish(ARGUMENT const wk_filter_args *args, GLOBAL T *out, GLOBAL const S *addend,
                   i64 product, i64 row, i64 column, T sum) {
  if (row >= args->window || column >= args->out_channels) return;
  INDEX group = (INDEX)((u32)product % (u32)args->groups);
  out[(u32)product / (u32)args->groups * args->weights + term_at(args, group, (INDEX)row).weight +
      column * args->weight_out] = sum;
}

/* The rows of one key head are its queries, each with its group of heads. A pair is one key head
 * of one batch entry. */

INLINE i64 row_place(ARGUMENT const wk_attention_args *args, ARGUMENT const wk_heads_args *x,
                     u32 pair, u32 row) {
  i64 head = pair % args->key_heads * args->group + row % args->group;
  return x->offset + pair / args->key_heads * x->batch + head * x->head +
         row / args->group * x->position;
}

INLINE i64 pair_place(ARGUMENT const wk_attention_args *args, ARGUMENT const wk_heads_args *x,
                      u32 pair) {
  return x->offset + pair / args->key_heads * x->batch + pair % args->key_heads * x->head;
}

/* When the keys are split, each split leaves its unscaled sums, then its peak and its total. */
INLINE i64 partial_place(ARGUMENT const wk_attention_args *args, u32 pair, u32 row, u32 split) {
  return (((i64)pair * args->rows + row) * args->splits + split) * (args->value_depth + 2);
}

/* What to subtract from scores. A row that has seen no key has no peak yet. */
INLINE T shift_for(T peak) {
  return peak == -INFINITY ? 0 : peak;
}

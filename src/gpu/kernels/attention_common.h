/* What all kernels of attention share. MASK is the mask's dtype, and MASK_WIDTH the number of its
 * entries that one access can read, or 0 if there is no mask. A kernel DROPS weights if there is
 * a seed, and REPORTS if there are statistics. */

#define LOG2_E 1.44269504f

#define ATTENTION_PARAMETERS                                                                       \
  ARGS(wk_attention_args), BUFFER(1, S, out), BUFFER(2, const S, q), BUFFER(3, const S, k),        \
      BUFFER(4, const S, v), BUFFER(5, const MASK, mask), BUFFER(6, T, partials),                  \
      BUFFER(7, const i32, used), BUFFER(8, const u64, seed), BUFFER(9, T, statistics)

INLINE i64 row_place(ARGUMENT const wk_attention_args *args, ARGUMENT const wk_heads_args *x,
                     u32 pair, u32 row) {
  i64 head = pair % args->bundles * args->group + row % args->group;
  return x->offset + pair / args->bundles * x->batch + head * x->head +
         row / args->group * x->position;
}

INLINE i64 pair_place(ARGUMENT const wk_attention_args *args, ARGUMENT const wk_heads_args *x,
                      u32 pair) {
  return x->offset + pair / args->bundles * x->batch +
         pair % args->bundles / args->sharing * x->head;
}

/* When the keys are split, each split leaves its unscaled sums, then its peak and its total. */
INLINE i64 partial_place(ARGUMENT const wk_attention_args *args, u32 pair, u32 row, u32 split) {
  return (((i64)pair * args->rows + row) * args->splits + split) * (args->value_depth + 2);
}

/* What to subtract from scores. A row that has seen no key has no peak yet. */
INLINE T shift_for(T peak) {
  return peak == -INFINITY ? 0 : peak;
}

/* Where the keys before `end` stop for a row. */
INLINE i64 end_for(ARGUMENT const wk_attention_args *args, i64 end, u32 row) {
  return args->causal ? LESSER(end, (i64)(row / args->group) + 1) : end;
}

INLINE void report(ARGUMENT const wk_attention_args *args, GLOBAL T *statistics, u32 pair, u32 row,
                   T peak, T total) {
  statistics += args->statistics + 2 * row_place(args, &args->numbers, pair, row);
  statistics[0] = peak;
  statistics[1] = total == 0 ? 0 : log(total);
}

#ifdef ROWS
enum { ADDS = MASK_WIDTH > 0 && sizeof(MASK) > 1 };

INLINE T masked(T score, MASK entry) {
  return ADDS ? score + READ(MASK, entry) : entry != 0 ? score : -INFINITY;
}

INLINE u32 word_for(ARGUMENT const wk_attention_args *args, GLOBAL const u64 *seed, u32 pair,
                    u32 row) {
  return DROPS ? row_word(seed[args->seed], row_place(args, &args->numbers, pair, row)) : 0;
}

/* A weight after dropout. The gain is left for the end. */
INLINE T dropped(ARGUMENT const wk_attention_args *args, u32 word, u32 key, T weight) {
  return !DROPS || is_kept(word, key, args->threshold) ? weight : 0;
}

/* ROWS rows of a pair, VALUE_DEPTH columns of their results, and one split of their keys. */
typedef struct {
  i64 start, end;
  u32 pair, first_row, last_row, first_column, split;
} block;

/* The splits share the keys that are in use. */
typedef struct {
  i64 keys, chunk;
} key_shares;

INLINE key_shares share_keys(ARGUMENT const wk_attention_args *args, GLOBAL const i32 *used) {
  key_shares shares;
  shares.keys = args->keys;
  shares.chunk = args->chunk;
  if (MASK_WIDTH == 0 || args->used < 0) return shares;
  shares.keys = LESSER(args->keys, (i64)used[args->used]);
  shares.chunk = CEIL_DIV((u32)shares.keys, args->splits * KEYS) * KEYS;
  return shares;
}

/* Blocks go section by section. In each, late rows go first: under a causal mask they take longest,
 * and the short ones then fill the gaps. */
INLINE block find_block(ARGUMENT const wk_attention_args *args, u32 item) {
  block found;
  u32 rest = args->blocks - 1 - item;
  found.split = rest % args->splits;
  rest /= args->splits;
  found.first_column = rest % args->column_blocks * VALUE_DEPTH;
  rest /= args->column_blocks;
  u32 first_pair = rest / (args->section * args->row_blocks) * args->section;
  u32 pairs = LESSER(args->section, args->pairs - first_pair);
  rest -= first_pair * args->row_blocks;
  found.pair = first_pair + rest % pairs;
  found.first_row = rest / pairs * ROWS;
  found.last_row = LESSER(found.first_row + ROWS, args->rows) - 1;
  return found;
}

/* Completes a block. The rest of it can be found while earlier kernels still count the keys. */
INLINE void find_keys(ARGUMENT const wk_attention_args *args, key_shares shares,
                      PRIVATE block *mine) {
  mine->start = mine->split * shares.chunk;
  mine->end = end_for(args, LESSER(mine->start + shares.chunk, shares.keys), mine->last_row);
}

#ifdef REPORTS
/* Leaves one result, or one split's share of it. */
INLINE void put(ARGUMENT const wk_attention_args *args, GLOBAL S *out, GLOBAL T *partials,
                GLOBAL T *statistics, block mine, u32 row, u32 column, T sum, T peak, T total) {
  if (DROPS) sum *= SCALAR(T, args->gain);
  if (args->splits == 1) {
    if (REPORTS && column == 0) report(args, statistics, mine.pair, row, peak, total);
    out[row_place(args, &args->out, mine.pair, row) + column] =
        STORE(S, total == 0 ? 0 : sum / total);
    return;
  }
  GLOBAL T *partial = partials + partial_place(args, mine.pair, row, mine.split);
  partial[column] = sum;
  if (column != 0) return;
  partial[args->value_depth] = peak;
  partial[args->value_depth + 1] = total;
}
#endif
#endif

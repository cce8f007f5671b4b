/* Attention on Hopper. A group stays on its processor, and takes blocks until none is left.
 *
 * One thread of its first warpgroup has the copy engine fill a tile of queries, and rings of STAGES
 * tiles of keys and of values. Each other warpgroup consumes them for 64 rows. The tensor cores are
 * kept busy in two ways: a consumer weighs one step's scores while the last step's weights are
 * mixed, and consumers take turns to start products, so that one's run during another's softmax. */

enum { CONSUMERS = ROWS / 64 };
enum { PANELS = CEIL_DIV(DEPTH, PANEL), VALUE_PANELS = CEIL_DIV(VALUE_DEPTH, PANEL) };
enum {
  QUERY_BYTES = PANELS * ROWS * LINE_BYTES,
  KEY_BYTES = PANELS * KEYS * LINE_BYTES,
  VALUE_BYTES = VALUE_PANELS * KEYS * LINE_BYTES,
};

/* A mask that comes in packs of 16 bytes goes through group memory, a step ahead of its use. */
enum { STAGES_MASK = MASK_WIDTH * sizeof(MASK) == 16, MASK_PITCH = KEYS + MASK_WIDTH };

/* The driver's own argument. Maps are over [feature, head, position, batch]. */
typedef struct {
  tensor_map q, k, v;
  u32 *tickets; /* counts blocks as they are finished, and wraps to 0 with the last */
} hopper_args;

typedef struct {
  u64 full, empty;
} gate;

typedef struct {
  gate queries[1], keys[STAGES], values[STAGES];
  block current; /* comes and goes with the queries */
  u32 steps;     /* of that block, or 0 after the last */
} signals;

GROUP_MEMORY signals shared;

extern GROUP_MEMORY uint4 memory[]; /* a staged mask, then the tiles */

INLINE u32 query_tile() {
  u32 mask_bytes = STAGES_MASK ? ROWS * MASK_PITCH * sizeof(MASK) : 0;
  return CEIL_DIV(group_address(memory) + mask_bytes, SWIZZLE_BYTES) * SWIZZLE_BYTES;
}

/* Rounds count a group's blocks, and steps the tiles of keys through all of them. */
INLINE u32 key_tile(u32 step) {
  return query_tile() + QUERY_BYTES + step % STAGES * KEY_BYTES;
}

INLINE u32 value_tile(u32 step) {
  return query_tile() + QUERY_BYTES + STAGES * KEY_BYTES + step % STAGES * VALUE_BYTES;
}

/* Gives the barrier that opens when the tile for a `turn` of the ring has been filled again. */
template <int COUNT> INLINE u64 *await_empty(gate (&ring)[COUNT], u32 turn) {
  await(&ring[turn % COUNT].empty, turn / COUNT - 1);
  return &ring[turn % COUNT].full;
}

template <int COUNT> INLINE void await_full(gate (&ring)[COUNT], u32 turn) {
  await(&ring[turn % COUNT].full, turn / COUNT);
}

template <int COUNT> INLINE void release(gate (&ring)[COUNT], u32 turn) {
  if (THREAD_ID % 32 == 0) arrive(&ring[turn % COUNT].empty);
}

template <int COUNT> INLINE void start_ring(gate (&ring)[COUNT], u32 releases) {
  for (gate &tile : ring) {
    start_barrier(&tile.full, 1);
    start_barrier(&tile.empty, releases);
  }
}

/* A map has one entry along a dimension that is broadcast. */
INLINE uint3 corner(const wk_heads_args *x, u32 batch, u32 head, u32 position) {
  return {x->head ? head : 0, position, x->batch ? batch : 0};
}

/* Keys go one step ahead of values, as they are used. */
INLINE void produce(const wk_attention_args *args, key_shares shares, const hopper_args *own) {
  u64 policy = cache_policy(args->row_blocks == 1 && args->sharing == 1);
  u32 step = 0;
  u32 round = 0;
  for (u32 item = GROUP_ID; item < args->blocks; round++) {
    block mine = find_block(args, item);
    find_keys(args, shares, &mine);
    u32 batch = mine.pair / args->bundles;
    u32 bundle = mine.pair % args->bundles;
    u32 key_head = bundle / args->sharing;
    /* A split that has no keys still takes one step. */
    u32 steps = max(CEIL_DIV((i32)(mine.end - mine.start), KEYS), 1);
    u32 key = (u32)mine.start;
    fetch(key_tile(step), KEYS, PANELS, &own->k, corner(&args->k, batch, key_head, key), policy,
          await_empty(shared.keys, step));

    u64 *full = await_empty(shared.queries, round);
    shared.current = mine;
    shared.steps = steps;
    fetch(query_tile(), ROWS, PANELS, &own->q,
          corner(&args->q, batch, bundle * args->group, mine.first_row / args->group), policy,
          full);

#pragma unroll 1
    for (; steps-- > 0; step++, key += KEYS) {
      if (steps > 0)
        fetch(key_tile(step + 1), KEYS, PANELS, &own->k,
              corner(&args->k, batch, key_head, key + KEYS), policy,
              await_empty(shared.keys, step + 1));
      fetch(value_tile(step), KEYS, VALUE_PANELS, &own->v, corner(&args->v, batch, key_head, key),
            policy, await_empty(shared.values, step));
    }
    item = gridDim.x + atomicInc(own->tickets, args->blocks - 1);
  }
  u64 *full = await_empty(shared.queries, round);
  shared.steps = 0;
  arrive(full);
}

/* Named barrier 0 is the whole group's. */
INLINE void await_turn(u32 consumer) {
  asm volatile("bar.sync %0, 256;" ::"r"(1 + consumer) : "memory");
}

INLINE void pass_turn(u32 consumer) {
  asm volatile("bar.arrive %0, 256;" ::"r"(1 + (consumer + 1) % CONSUMERS) : "memory");
}

INLINE void start_scoring(f32 (&scores)[SCORES], u32 queries, u32 step) {
  begin_product();
  UNROLL
  for (int d = 0; d < DEPTH; d += 16) {
    u64 a = describe(queries, ROWS, d / PANEL * ROWS * LINE_BYTES + d % PANEL * 2);
    u64 b = describe(key_tile(step), KEYS, d / PANEL * KEYS * LINE_BYTES + d % PANEL * 2);
    d ? multiply_lines<1>(scores, a, b) : multiply_lines<0>(scores, a, b);
  }
  end_product();
}

INLINE void start_mixing(f32 (&sums)[SUMS], u32 (&weights)[SCORES / 2], u32 step) {
  await_full(shared.values, step);
  pin(sums);
  pin(weights);
  begin_product();
  UNROLL
  for (int key = 0; key < KEYS; key += 16)
    multiply_columns(sums, weights + key / 4, value_tile(step), key);
  end_product();
}

/* A warp reads a tile as one. The block is read by each thread, so each releases the queries. */
template <int LATER> INLINE void end_scoring(f32 (&scores)[SCORES], u32 step, u32 last) {
  await_products_but<LATER>();
  pin(scores);
  release(shared.keys, step);
  if (step == last) arrive(&shared.queries[0].empty);
}

INLINE void end_mixing(f32 (&sums)[SUMS], u32 step) {
  await_products_but<0>();
  pin(sums);
  release(shared.values, step);
}

INLINE MASK *staged_row(u32 warp, int r) {
  return (MASK *)memory + (16 * warp + THREAD_ID % 32 / 4 + 8 * r) * MASK_PITCH;
}

/* Each quad copies its own rows. */
INLINE void stage_mask(const softmax &state, u32 warp, i32 start, i32 end) {
  if (!STAGES_MASK || start >= end) return;
  __syncwarp();
  UNROLL
  for (int first = 0; first < KEYS; first += 4 * MASK_WIDTH) {
    i32 column = first + THREAD_ID % 4 * MASK_WIDTH;
    UNROLL
    for (int r = 0; r < 2; r++)
      copy_pack(staged_row(warp, r) + column, state.masks[r] + start + column,
                start + column < end);
  }
}

INLINE void mask_and_weigh(const wk_attention_args *args, softmax &state, u32 warp, i32 start,
                           i32 end, f32 *scores, f32 *fades) {
  if (STAGES_MASK) {
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncwarp();
    const MASK *rows[] = {staged_row(warp, 0) + first_column(),
                          staged_row(warp, 1) + first_column()};
    apply_entries(args, rows, 1, KEYS, scores);
    stage_mask(state, warp, start + KEYS, end);
  } else {
    apply_mask(args, state, start, scores);
  }
  weigh(args, state, start, scores, fades);
}

/* Takes a block through the steps from `step` to `last`. */
INLINE void consume_block(const wk_attention_args *args, S *out, const MASK *mask, f32 *partials,
                          const u64 *seed, f32 *statistics, u32 warp, u32 step, u32 last) {
  u32 consumer = warp / 4;
  u32 queries = query_tile() + consumer * 64 * LINE_BYTES;
  block mine = shared.current;
  i32 start = (i32)mine.start;
  f32 scores[SCORES], fades[2];
  u32 weights[SCORES / 2];

  await_full(shared.keys, step);
  start_scoring(scores, queries, step);
  softmax state = start_softmax(args, mine, mask, seed, 16 * warp);
  stage_mask(state, warp, start, (i32)mine.end);
  f32 sums[SUMS] = {};
  end_scoring<0>(scores, step, last);
  mask_and_weigh(args, state, warp, start, (i32)mine.end, scores, fades);
  round_weights(scores, weights);
  if (step != last) await_full(shared.keys, step + 1);
  while (step != last) {
    step++;
    await_turn(consumer);
    start_scoring(scores, queries, step);
    start_mixing(sums, weights, step - 1);
    pass_turn(consumer);
    end_scoring<1>(scores, step, last);
    mask_and_weigh(args, state, warp, start += KEYS, (i32)mine.end, scores, fades);
    pin(scores);
    /* This branch also keeps the assembler from waiting for the product before the softmax. */
    if (step != last) await_full(shared.keys, step + 1);
    end_mixing(sums, step - 1);
    round_weights(scores, weights);
    fade_sums(sums, fades);
  }
  start_mixing(sums, weights, step);
  end_mixing(sums, step);
  finish(args, mine, state, sums, out, partials, statistics);
}

INLINE void consume(const wk_attention_args *args, S *out, const MASK *mask, f32 *partials,
                    const u64 *seed, f32 *statistics) {
  u32 warp = warp_id() - 4;
  if (warp / 4 == CONSUMERS - 1) pass_turn(CONSUMERS - 1);
  for (u32 round = 0, step = 0;; round++) {
    await_full(shared.queries, round);
    u32 steps = __shfl_sync(0xffffffffu, shared.steps, 0);
    if (steps == 0) return;
    consume_block(args, out, mask, partials, seed, statistics, warp, step, step + steps - 1);
    step += steps;
  }
}

KERNEL void attention_wgmma_kernel(ATTENTION_PARAMETERS, const __grid_constant__ hopper_args own) {
  if (THREAD_ID == 0) {
    start_ring(shared.queries, 128 * CONSUMERS);
    start_ring(shared.keys, 4 * CONSUMERS);
    start_ring(shared.values, 4 * CONSUMERS);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  BARRIER();
  AWAIT_EARLIER();
  if (warp_id() < 4) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(CONSUMERS == 2 ? 40 : 32));
    if (THREAD_ID == 0) produce(&args, share_keys(&args, used), &own);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(CONSUMERS == 2 ? 232 : 160));
    consume(&args, out, mask, partials, seed, statistics);
  }
}

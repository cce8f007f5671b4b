/* The general product. A group of 16 by 16 threads makes a square tile of results, EACH by EACH to
 * a thread, from slabs of both factors in group memory. The next slabs are fetched meanwhile. */

enum { EACH = TILE / 16 };

typedef struct ALIGNED(T_BYTES < 4 ? 4 : 16) {
  T at[4];
} four;

/* Rows of a slab are padded by one `four`, against bank conflicts. */
INLINE void stash(GROUP four *slab, bool along_k, u32 me, PRIVATE const T *values) {
  UNROLL
  for (int i = 0; i < FETCHES; i++) {
    u32 line = line_of(along_k, i * THREADS + me);
    slab[depth_of(along_k, i * THREADS + me) * (TILE / 4 + 1) + line / 4].at[line % 4] = values[i];
  }
}

KERNEL void matmul_tiles_kernel(MATMUL_PARAMETERS) {
  GROUP_MEMORY four a_slab[DEPTH * (TILE / 4 + 1)];
  GROUP_MEMORY four b_slab[DEPTH * (TILE / 4 + 1)];
  block mine = find_block(&args, GROUP_ID, TILE, TILE);
  factors both = factors_of(&args, mine, THREAD_ID);
  u32 y = THREAD_ID / 16;
  u32 x = THREAD_ID % 16;

  T sums[EACH][EACH];
  UNROLL
  for (int i = 0; i < EACH * EACH; i++)
    sums[i / EACH][i % EACH] = ZERO;
  T next_a[FETCHES];
  T next_b[FETCHES];
  fetch(&args, a, b, &both, 0, THREAD_ID, next_a, next_b);

  for (i64 start = 0; start < args.k; start += DEPTH) {
    stash(a_slab, both.a_along_k, THREAD_ID, next_a);
    stash(b_slab, both.b_along_k, THREAD_ID, next_b);
    BARRIER();
    fetch(&args, a, b, &both, start + DEPTH, THREAD_ID, next_a, next_b);
    UNROLL
    for (int depth = 0; depth < DEPTH; depth++) {
      four left[EACH / 4];
      four right[EACH / 4];
      UNROLL
      for (int i = 0; i < EACH / 4; i++) {
        left[i] = a_slab[depth * (TILE / 4 + 1) + 16 * i + y];
        right[i] = b_slab[depth * (TILE / 4 + 1) + 16 * i + x];
      }
      UNROLL
      for (int i = 0; i < EACH; i++) {
        UNROLL
        for (int j = 0; j < EACH; j++)
          sums[i][j] = F(add)(sums[i][j], F(mul)(left[i / 4].at[i % 4], right[j / 4].at[j % 4]));
      }
    }
    BARRIER();
  }

  UNROLL
  for (int i = 0; i < EACH; i++) {
    UNROLL
    for (int j = 0; j < EACH; j++)
      finish(&args, out, addend, mine.batch, mine.row + i / 4 * 64 + y * 4 + i % 4,
             mine.column + j / 4 * 64 + x * 4 + j % 4, sums[i][j] AND_INPUTS);
  }
}

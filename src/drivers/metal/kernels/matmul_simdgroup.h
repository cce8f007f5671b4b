/* The tiled product on simdgroup matrices. Each of four SIMD-groups makes a quarter of the tile, as
 * EACH by EACH matrices of 8 by 8. Slabs hold float32, so one kernel serves the half types too and
 * sums as the portable one does.
 *
 * Which lane holds which element of a matrix is unspecified, so results go through group memory.
 * Rows there are padded against bank conflicts. */

enum { QUARTER = TILE / 2, EACH = QUARTER / 8, A_ROW = DEPTH + 4, B_ROW = TILE + 4 };
typedef metal::simdgroup_matrix<f32, 8, 8> square;

KERNEL void matmul_simdgroup_kernel(MATMUL_PARAMETERS) {
  GROUP_MEMORY f32 a_slab[TILE * A_ROW];
  GROUP_MEMORY f32 b_slab[DEPTH * B_ROW];
  GROUP_MEMORY f32 strips[4 * 8 * QUARTER];
  block mine = find_block(&args, GROUP_ID, TILE, TILE);
  factors both = factors_of(&args, mine, THREAD_ID);
  u32 top = THREAD_ID / 64 * QUARTER;
  u32 left = THREAD_ID / 32 % 2 * QUARTER;

  square sums[EACH * EACH];
  UNROLL
  for (int i = 0; i < EACH * EACH; i++)
    sums[i] = metal::make_filled_simdgroup_matrix<f32, 8, 8>(0.0f);
  f32 next_a[FETCHES];
  f32 next_b[FETCHES];
  fetch(&args, a, b, &both, 0, THREAD_ID, next_a, next_b);

  for (i64 start = 0; start < args.k; start += DEPTH) {
    UNROLL
    for (int i = 0; i < FETCHES; i++) {
      u32 item = i * THREADS + THREAD_ID;
      a_slab[line_of(both.a_along_k, item) * A_ROW + depth_of(both.a_along_k, item)] = next_a[i];
      b_slab[depth_of(both.b_along_k, item) * B_ROW + line_of(both.b_along_k, item)] = next_b[i];
    }
    BARRIER();
    fetch(&args, a, b, &both, start + DEPTH, THREAD_ID, next_a, next_b);
    UNROLL
    for (int depth = 0; depth < DEPTH; depth += 8) {
      square from_a[EACH];
      square from_b[EACH];
      UNROLL
      for (int i = 0; i < EACH; i++) {
        metal::simdgroup_load(from_a[i], a_slab + (top + 8 * i) * A_ROW + depth, A_ROW);
        metal::simdgroup_load(from_b[i], b_slab + depth * B_ROW + left + 8 * i, B_ROW);
      }
      UNROLL
      for (int i = 0; i < EACH * EACH; i++)
        metal::simdgroup_multiply_accumulate(sums[i], from_a[i / EACH], from_b[i % EACH], sums[i]);
    }
    BARRIER();
  }

  GROUP f32 *strip = strips + THREAD_ID / 32 * 8 * QUARTER;
  UNROLL
  for (int i = 0; i < EACH; i++) {
    UNROLL
    for (int j = 0; j < EACH; j++)
      metal::simdgroup_store(sums[i * EACH + j], strip + 8 * j, QUARTER);
    metal::simdgroup_barrier(metal::mem_flags::mem_threadgroup);
    for (u32 at = THREAD_ID % 32; at < 8 * QUARTER; at += 32)
      finish(&args, out, addend, mine.batch, mine.row + top + 8 * i + at / QUARTER,
             mine.column + left + at % QUARTER, strip[at] AND_INPUTS);
    metal::simdgroup_barrier(metal::mem_flags::mem_threadgroup);
  }
}

/* Hopper's asynchronous instructions: barriers in group memory, the copy engine, and wgmma.
 *
 * A tile in group memory is a run of panels. A panel has 64 features of each line, swizzled by the
 * copy engine in the way that wgmma expects. */

enum { PANEL = 64, LINE_BYTES = 2 * PANEL, SWIZZLE_BYTES = 8 * LINE_BYTES };

/* Handing registers from one warpgroup to another needs a fixed count to start from. */
#undef KERNEL
#define KERNEL extern "C" __global__ __launch_bounds__(THREADS, 1)

typedef struct ALIGNED(64) {
  u64 opaque[16];
} tensor_map;

INLINE void start_barrier(u64 *barrier, u32 arrivals) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(group_address(barrier)), "r"(arrivals)
               : "memory");
}

INLINE void arrive(u64 *barrier) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(group_address(barrier)) : "memory");
}

/* Waits until the barrier has opened `phase` + 1 times. Phase -1 counts as past. */
INLINE void await(u64 *barrier, u32 phase) {
  asm volatile("{ .reg .pred open;\n"
               "again: mbarrier.try_wait.parity.shared.b64 open, [%0], %1;\n"
               "@!open bra again; }" ::"r"(group_address(barrier)),
               "r"(phase % 2)
               : "memory");
}

/* What is read only once should be the first to leave the cache. */
INLINE u64 cache_policy(bool read_once) {
  u64 first, normal;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(first));
  asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(normal));
  return read_once ? first : normal;
}

/* Arrives at `full`, which opens when the tile is there. What lies outside the tensor is zero. */
INLINE void fetch(u32 tile, int lines, int panels, const tensor_map *map, uint3 from, u64 policy,
                  u64 *full) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(group_address(full)),
               "r"(panels * lines * LINE_BYTES)
               : "memory");
  UNROLL
  for (int panel = 0; panel < panels; panel++)
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".L2::cache_hint [%0], [%1, {%2, %3, %4, %5}], [%6], %7;" ::"r"(
                     tile + panel * lines * LINE_BYTES),
                 "l"(map), "r"(panel * PANEL), "r"(from.x), "r"(from.y), "r"(from.z),
                 "r"(group_address(full)), "l"(policy)
                 : "memory");
}

/* How wgmma is told of a factor that begins `offset_bytes` into a tile of so many lines. */
INLINE u64 describe(u32 tile, int lines, int offset_bytes) {
  const u64 layout = (u64)1 << 62 | (u64)(SWIZZLE_BYTES / 16) << 32;
  return layout | (tile / 16 + offset_bytes / 16 + (lines * LINE_BYTES / 16 << 16));
}

/* Keeps the compiler from moving uses of registers across the start or the end of a product. */
template <int COUNT> INLINE void pin(f32 (&values)[COUNT]) {
  UNROLL
  for (int i = 0; i < COUNT; i++)
    asm volatile("" : "+f"(values[i])::"memory");
}

template <int COUNT> INLINE void pin(u32 (&values)[COUNT]) {
  UNROLL
  for (int i = 0; i < COUNT; i++)
    asm volatile("" : "+r"(values[i])::"memory");
}

INLINE void begin_product() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

INLINE void end_product() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int LATEST> INLINE void await_products_but() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(LATEST) : "memory");
}

/* clang-format off */
#define SLOTS_32 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define SLOTS_64 SLOTS_32 \
  ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define SLOTS_128 SLOTS_64 \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47" \
  ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define RESULTS_8(c) "+f"((c)[0]), "+f"((c)[1]), "+f"((c)[2]), "+f"((c)[3])
#define RESULTS_32(c) RESULTS_8(c), RESULTS_8(c + 4), RESULTS_8(c + 8), RESULTS_8(c + 12)
#define RESULTS_64(c) RESULTS_32(c), RESULTS_32(c + 16)
#define RESULTS_128(c) RESULTS_64(c), RESULTS_64(c + 32)
#define WGMMA(columns, c, operands, ...) \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32." PTX_TYPE "." PTX_TYPE \
               " {" SLOTS_##columns "}, " operands ";" : RESULTS_##columns(c) : __VA_ARGS__)
/* clang-format on */

/* c = a @ b^T, or c += that, over 16 features, for 64 lines of `a` and KEYS of `b`. */
template <int ACCUMULATES> INLINE void multiply_lines(f32 *c, u64 a, u64 b) {
#if KEYS == 128
  WGMMA(128, c, "%64, %65, %66, 1, 1, 0, 0", "l"(a), "l"(b), "n"(ACCUMULATES));
#else
  WGMMA(64, c, "%32, %33, %34, 1, 1, 0, 0", "l"(a), "l"(b), "n"(ACCUMULATES));
#endif
}

/* c += a @ b, for the 16 lines from `line` of a tile of KEYS, and its columns from FIRST on. */
template <int FIRST = 0> INLINE void multiply_columns(f32 *c, const u32 *a, u32 tile, int line) {
  enum { LEFT = VALUE_DEPTH - FIRST, COLUMNS = LEFT >= 128 ? 128 : LEFT >= 64 ? 64 : 32 };
  u64 b = describe(tile, KEYS, (FIRST / PANEL * KEYS + line) * LINE_BYTES);
#define FACTORS "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b)
  if constexpr (COLUMNS == 128) WGMMA(128, c, "{%64, %65, %66, %67}, %68, 1, 1, 1, 1", FACTORS);
  if constexpr (COLUMNS == 64) WGMMA(64, c, "{%32, %33, %34, %35}, %36, 1, 1, 1, 1", FACTORS);
  if constexpr (COLUMNS == 32) WGMMA(32, c, "{%16, %17, %18, %19}, %20, 1, 1, 1, 1", FACTORS);
  if constexpr (LEFT > COLUMNS) multiply_columns<FIRST + COLUMNS>(c + COLUMNS / 2, a, tile, line);
}

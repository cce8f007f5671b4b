/* The two products of attention with mma.sync, for a warp that holds 16 rows of the left factor,
 * and tiles of the right one in group memory. */

/* Lines are padded by 16 bytes, so that the 8 that ldmatrix reads lie in different banks. */
typedef struct {
  S keys[KEYS][DEPTH + 8];
  S values[KEYS][VALUE_DEPTH + 8];
} stage;

/* Starts copying `count` lines of `depth` features. The rest of the tile becomes zero. */
template <int PITCH>
INLINE void fetch(S (*tile)[PITCH], const S *from, i64 stride, i32 count, u32 depth) {
  enum { PACKS = PITCH / 8 - 1 };
  UNROLL
  for (int first = 0; first < KEYS * PACKS; first += THREADS) {
    i32 line = (first + THREAD_ID) / PACKS;
    u32 feature = (first + THREAD_ID) % PACKS * 8;
    bool exists = line < count && feature < depth;
    if (KEYS * PACKS % THREADS == 0 || line < KEYS)
      copy_pack(&tile[line][feature], from + line * stride + feature, exists);
  }
}

INLINE void commit_copies() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int LATEST> INLINE void await_copies_but() {
  asm volatile("cp.async.wait_group %0;" ::"n"(LATEST) : "memory");
}

/* Four matrices of 8 by 8, whose lines the warp's threads point at. */
#define LOAD_MATRICES(form, to, line)                                                              \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];"          \
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                                \
               : "r"(group_address(line))                                                          \
               : "memory")

/* c += a @ b, all of them 16 by 16. */
INLINE void multiply(f32 *c, const u32 *a, const u32 *b) {
  UNROLL
  for (int half = 0; half < 2; half++, c += 4, b += 2)
    asm("mma.sync.aligned.m16n8k16.row.col.f32." PTX_TYPE "." PTX_TYPE ".f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

/* This thread's share of one of its two rows of a left factor, into every other word. */
INLINE void load_line(u32 *words, const S *line, u32 depth) {
  UNROLL
  for (int d = 0; d < DEPTH; d += 8)
    words[d / 4] = d < depth ? *(const u32 *)(line + d + first_column()) : 0;
}

INLINE void score(f32 *scores, const u32 *queries, const S (*keys)[DEPTH + 8]) {
  u32 lane = THREAD_ID % 32;
  UNROLL
  for (int d = 0; d < DEPTH; d += 16) {
    UNROLL
    for (int key = 0; key < SPAN; key += 16) {
      u32 features[4];
      LOAD_MATRICES("", features, &keys[key + lane / 16 * 8 + lane % 8][d + (lane & 8)]);
      multiply(scores + key / 2, queries + d / 4, features);
    }
  }
}

INLINE void mix(f32 *sums, const u32 *weights, const S (*values)[VALUE_DEPTH + 8]) {
  u32 lane = THREAD_ID % 32;
  UNROLL
  for (int key = 0; key < SPAN; key += 16) {
    UNROLL
    for (int d = 0; d < VALUE_DEPTH; d += 16) {
      u32 features[4];
      LOAD_MATRICES(".trans", features, &values[key + lane % 16][d + lane / 16 * 8]);
      multiply(sums + d / 2, weights + key / 4, features);
    }
  }
}

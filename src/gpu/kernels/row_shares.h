/* How softmax and normalization hold a row. A team of TEAM threads takes it a part at a time, and
 * each thread keeps its share of the part, PACKS packs of WIDTH elements, in registers. If the row
 * FITS in one part it is read only once. */

enum { SHARE = PACKS * WIDTH, PART = TEAM * SHARE };

typedef struct {
  T at[SHARE];
} share;

/* A thread's view of a part: where its first pack starts, and how many elements there are. */
typedef struct {
  u32 first, count;
} part;

#define EACH_PART(start, length) for (i64 start = 0; start < (FITS ? 1 : (length)); start += PART)
#define EACH_ELEMENT(k)                                                                            \
  UNROLL                                                                                           \
  for (int k = 0; k < SHARE; k++)

INLINE part part_of(i64 start, i64 length, u32 me) {
  part mine = {me % TEAM * WIDTH, (u32)LESSER(length - start, (i64)PART)};
  return mine;
}

INLINE u32 pack_start(part mine, int pack) {
  return mine.first + (u32)pack * TEAM * WIDTH;
}

INLINE bool holds(part mine, int element) {
  return pack_start(mine, element / WIDTH) < mine.count;
}

/* A pack past the end reads the part's first instead, so that no branch keeps the loads apart. */
#define DEFINE_READER(name, tag)                                                                   \
  DEFINE_PACK(name##_pack, tag);                                                                   \
  INLINE share name(GLOBAL const tag *from, part mine) {                                           \
    share values;                                                                                  \
    UNROLL                                                                                         \
    for (int p = 0; p < PACKS; p++) {                                                              \
      u32 at = holds(mine, p * WIDTH) ? pack_start(mine, p) : 0;                                   \
      name##_pack pack = LOAD_PACK(name##_pack, from + at);                                        \
      UNROLL                                                                                       \
      for (int w = 0; w < WIDTH; w++)                                                              \
        values.at[p * WIDTH + w] = LOAD(tag, pack.at[w]);                                          \
    }                                                                                              \
    return values;                                                                                 \
  }

DEFINE_READER(read_share, S)

INLINE void write_share(GLOBAL S *to, part mine, share values) {
  UNROLL
  for (int p = 0; p < PACKS; p++) {
    read_share_pack pack;
    UNROLL
    for (int w = 0; w < WIDTH; w++)
      pack.at[w] = STORE(S, values.at[p * WIDTH + w]);
    if (holds(mine, p * WIDTH)) STORE_PACK(read_share_pack, to + pack_start(mine, p), pack);
  }
}

/* Of the elements that the thread holds. */
INLINE T sum_share(part mine, share values) {
  T total = 0;
  UNROLL
  for (int p = 0; p < PACKS; p++) {
    T sum = values.at[p * WIDTH];
    UNROLL
    for (int w = 1; w < WIDTH; w++)
      sum += values.at[p * WIDTH + w];
    total += holds(mine, p * WIDTH) ? sum : 0;
  }
  return total;
}

/* How a group finds its share of a convoy: a chunk of one member, whose OPERANDS lie in SLOTS
 * buffers. */

typedef struct {
  wk_convoy_head head;
  u64 words[WORDS];
} convoy_args;

/* clang-format off */
#if SLOTS == 1
#define LATER_SLOTS(X)
#else
#define LATER_SLOTS(X)                                                                             \
  X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(18)    \
  X(19) X(20) X(21) X(22) X(23) X(24)
#endif
/* clang-format on */
#define SLOT_PARAMETER(n) , BUFFER(n, u8, slot##n)
#define SLOT_POINTER(n) , GLOBAL u8 *slot##n
#define SLOT_PASS(n) , slot##n
#define SLOT_PICK(n) base = slot + 1 == n ? slot##n : base;
#define SLOT_PARAMETERS BUFFER(1, u8, slot1) LATER_SLOTS(SLOT_PARAMETER)

INLINE GLOBAL u8 *follow(u64 word, GLOBAL u8 *base LATER_SLOTS(SLOT_POINTER)) {
#if SLOTS > 1
  const u32 slot = (u32)word & ((1 << WK_CONVOY_SLOT_BITS) - 1);
  LATER_SLOTS(SLOT_PICK)
#endif
  return base + ((i64)word >> WK_CONVOY_SLOT_BITS);
}

/* Macros, because a function would take the address of the arguments, and CUDA would then copy them
 * all for each thread. FIND_SHARE() defines the names that the others use. */
#define FIND_SHARE()                                                                               \
  u32 member = 0;                                                                                  \
  for (u32 left = args.head.member_count; left > 1; left -= left / 2)                              \
    if ((u32)args.words[(member + left / 2) * (OPERANDS + 1)] <= GROUP_ID) member += left / 2;     \
  const u64 facts = args.words[member * (OPERANDS + 1)];                                           \
  const bool is_aligned = facts >> 63 != 0;                                                        \
  const u32 number = GROUP_ID - (u32)facts;                                                        \
  const u32 first = number * args.head.chunk;                                                      \
  const u32 last = LESSER(first + args.head.chunk, (u32)(facts >> 32) & 0x7fffffff)
#define WORD(operand) args.words[member * (OPERANDS + 1) + 1 + (operand)]
#define ELEMENTS(tag, operand) ((GLOBAL tag *)follow(WORD(operand), slot1 LATER_SLOTS(SLOT_PASS)))

#define EACH_PACK(at) for (u32 at = first + THREAD_ID * WIDTH; at < last; at += THREADS * WIDTH)
#define IS_WHOLE(at) (is_aligned && at + WIDTH <= last)
#define EACH_LANE                                                                                  \
  UNROLL                                                                                           \
  for (u32 lane = 0; lane < WIDTH; lane++)

/* Lanes past the end repeat the last element. */
#define FETCH_PACK(type, name, elements, place)                                                    \
  type name;                                                                                       \
  if (IS_WHOLE(place)) {                                                                           \
    name = LOAD_PACK(type, elements + place);                                                      \
  } else {                                                                                         \
    EACH_LANE name.at[lane] = elements[LESSER(place + lane, last - 1)];                            \
  }

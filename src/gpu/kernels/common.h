/* What every GPU kernel may use, on top of the types. */

/* WIDTH adjacent elements that move in one access. */
#define DEFINE_PACK(name, tag)                                                                     \
  typedef struct ALIGNED(sizeof(tag) * WIDTH) {                                                    \
    tag at[WIDTH];                                                                                 \
  } name
#define LOAD_PACK(name, pointer) (*(GLOBAL const name *)(pointer))
#define MOVE_PACK(name, to, from) (*(GLOBAL name *)(to) = LOAD_PACK(name, from))
#ifndef STREAM_PACK
#define STREAM_PACK LOAD_PACK /* of 16 bytes that will not be read again */
#endif
#ifndef STORE_PACK
#define STORE_PACK(name, pointer, value) (*(GLOBAL name *)(pointer) = (value))
#endif

/* A barrier for which only each aligned 32 threads need wait for each other. All must reach it. */
#ifndef CREW_BARRIER
#define CREW_BARRIER BARRIER
#endif

/* A kernel that has this statement may be started while earlier ones still run. All its threads
 * must reach it. Before that it writes nothing, and reads only what its batch never writes. */
#ifndef AWAIT_EARLIER
#define AWAIT_EARLIER()
#endif

/* Begins a kernel that should leave registers for RESIDENTS groups on each processor. */
#ifndef RESIDENT_KERNEL
#define RESIDENT_KERNEL KERNEL
#endif

/* For an expression's INPUTS: nothing, a kernel's parameter, a function's, and its argument. */
#define SKIP(i, slot, tag)
#define PARAMETER(i, slot, tag) , BUFFER(slot, const tag, input##i)
#define POINTER(i, slot, tag) , GLOBAL const tag *input##i
#define PASS(i, slot, tag) , input##i
#define INPUT_PARAMETERS INPUTS(PARAMETER, PARAMETER, SKIP, SKIP)
#define INPUT_POINTERS INPUTS(POINTER, POINTER, SKIP, SKIP)
#define AND_INPUTS INPUTS(PASS, PASS, SKIP, SKIP)

/* The offsets of the first `operands` operands at the loop's place `item`. */
INLINE void locate(ARGUMENT const wk_loop_args *loop, u32 item, int operands, PRIVATE i64 *at) {
  i32 moves[WK_LOOP_OPERANDS];
  UNROLL
  for (int i = 0; i < operands; i++)
    moves[i] = 0;
  UNROLL
  for (int d = 0; d < WK_LOOP_RANK; d++) {
    if (d >= loop->rank) break;
    u32 rest = (multiply_high(item, loop->magics[d]) + item) >> loop->shifts[d];
    i32 index = (i32)(item - rest * loop->sizes[d]);
    item = rest;
    UNROLL
    for (int i = 0; i < operands; i++)
      moves[i] += index * loop->strides[d][i];
  }
  UNROLL
  for (int i = 0; i < operands; i++)
    at[i] = loop->offsets[i] + moves[i];
}

/* Reports a bad index, unless another has been reported since the last wait. */
INLINE void raise_fault(GLOBAL wk_fault *fault, i32 status, i32 subject, u64 op, i64 index,
                        i64 size) {
  if (compare_swap_u32(&fault->raised, 0, 1) != 0) return;
  fault->status = (i16)status;
  fault->subject = (i16)subject;
  fault->index = index;
  fault->size = size;
  fault->op = op;
}

/* The form of a flat kernel. */
#define ON_HOST 0
#define UNROLL_FULLY UNROLL
#define NAME(name) name
#define OPERAND(index, type) ((GLOBAL type *)operand##index)
#define FLAT(name)                                                                                 \
  INLINE void flat_item(i64 item, const wk_flat_args args, GLOBAL u8 *operand0,                    \
                        GLOBAL u8 *operand1, GLOBAL u8 *operand2, GLOBAL u8 *operand3,             \
                        GLOBAL u8 *operand4)

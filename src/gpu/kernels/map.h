/* An expression at WIDTH places of a loop's innermost run. They are adjacent and move in one access
 * or, under SPREAD, lie `args.steps` apart. A SINGLE input has one value for the whole pack. */

#define EACH_LANE                                                                                  \
  UNROLL                                                                                           \
  for (int lane = 0; lane < WIDTH; lane++)
#define PLACE(operand) (at[operand] + lane * args.steps[operand])

#define PACK_TYPE(i, slot, tag) DEFINE_PACK(pack##i, tag);
#if SPREAD
#define FETCH_PACKED(i, slot, tag)                                                                 \
  pack##i fetched##i;                                                                              \
  EACH_LANE fetched##i.at[lane] = input##i[PLACE(i + 1)];
#else
#define FETCH_PACKED(i, slot, tag)                                                                 \
  const pack##i fetched##i = LOAD_PACK(pack##i, input##i + at[i + 1]);
#endif
#define FETCH_SINGLE(i, slot, tag) const COMPUTE(tag) v##i = LOAD(tag, input##i[at[i + 1]]);
#define FETCH_CONSTANT(i, slot, tag)                                                               \
  const COMPUTE(tag) v##i = SCALAR(COMPUTE(tag), args.constants[i]);
#define PICK_PACKED(i, slot, tag) const COMPUTE(tag) v##i = LOAD(tag, fetched##i.at[lane]);
#define PICK_POSITION(i, slot, tag) const i64 v##i = PLACE(i + 1);

DEFINE_PACK(out_pack, S);
INPUTS(PACK_TYPE, SKIP, SKIP, SKIP)

KERNEL void map_kernel(ARGS(wk_map_args),
                       BUFFER(1, S, out) INPUTS(PARAMETER, PARAMETER, SKIP, SKIP)) {
  AWAIT_EARLIER();
  u32 item = GROUP_ID * THREADS + THREAD_ID;
  if (item >= args.loop.count) return;
  i64 at[OPERANDS];
  locate(&args.loop, item, OPERANDS, at);
  INPUTS(FETCH_PACKED, FETCH_SINGLE, FETCH_CONSTANT, SKIP)

  out_pack results;
  EACH_LANE {
    INPUTS(PICK_PACKED, SKIP, SKIP, PICK_POSITION)
    EVALUATE(T)
    results.at[lane] = STORE(S, result);
  }
#if SPREAD
  EACH_LANE out[PLACE(0)] = results.at[lane];
#else
  STORE_PACK(out_pack, out + at[0], results);
#endif
}

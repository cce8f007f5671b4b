/* Gathers, scatters, folds, locates or checks, as FORM says, through INDICES tensors of INDEX. */

#define GATHERS 1
#define SCATTERS 2
#define FOLDS 3
#define LOCATES 4
#define CHECKS 5

DEFINE_PACK(pack, S);

KERNEL void index_kernel(ARGS(wk_index_args), BUFFER(1, S, dense), BUFFER(2, S, table),
                         BUFFER(3, wk_fault, fault), BUFFER(4, const INDEX, first),
                         BUFFER(5, const INDEX, second), BUFFER(6, const INDEX, third),
                         BUFFER(7, const INDEX, fourth)) {
  AWAIT_EARLIER();
  u32 item = GROUP_ID * THREADS + THREAD_ID;
  if (item >= args.loop.count) return;
  i64 at[2 + INDICES];
  locate(&args.loop, item, 2 + INDICES, at);

  UNROLL
  for (int axis = 0; axis < INDICES; axis++) {
    GLOBAL const INDEX *indices = axis == 0   ? first
                                  : axis == 1 ? second
                                  : axis == 2 ? third
                                              : fourth;
    i64 given = indices[at[2 + axis]];
    if (given < args.least[axis] || given >= args.sizes[axis]) {
#if FORM == LOCATES
      dense[at[0]] = -1;
#endif
      raise_fault(fault, args.status, args.subject, args.op, given, args.sizes[axis]);
      return;
    }
    at[1] += (given < 0 ? given + args.sizes[axis] : given) * args.strides[axis];
  }

#if FORM == GATHERS
  MOVE_PACK(pack, dense + at[0], table + at[1]);
#elif FORM == SCATTERS
  MOVE_PACK(pack, table + at[1], dense + at[0]);
#elif FORM == FOLDS
  pack values = LOAD_PACK(pack, dense + at[0]);
  accumulate_pack(table, at[1], values.at);
#elif FORM == LOCATES
  dense[at[0]] = at[1];
#endif
}

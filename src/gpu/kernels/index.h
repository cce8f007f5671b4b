/* Gathers, scatters or accumulates through INDICES tensors of INDEX. */

DEFINE_PACK(pack, S);

KERNEL void index_kernel(ARGS(wk_index_args), BUFFER(1, S, dense), BUFFER(2, S, table),
                         BUFFER(3, wk_fault, fault), BUFFER(4, const INDEX, first),
                         BUFFER(5, const INDEX, second), BUFFER(6, const INDEX, third),
                         BUFFER(7, const INDEX, fourth)) {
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
    i64 index = given < 0 && args.wraps ? given + args.sizes[axis] : given;
    if (index < 0 || index >= args.sizes[axis]) {
      if (compare_swap_u32(&fault->raised, 0, 1) != 0) return;
      fault->status = args.status;
      fault->index = given;
      fault->size = args.sizes[axis];
      fault->op = args.op;
      return;
    }
    at[1] += index * args.strides[axis];
  }

#if ACCUMULATES
  accumulate(table, at[1], dense[at[0]]);
#elif SCATTERS
  STORE_PACK(pack, table + at[1], LOAD_PACK(pack, dense + at[0]));
#else
  STORE_PACK(pack, dense + at[0], LOAD_PACK(pack, table + at[1]));
#endif
}

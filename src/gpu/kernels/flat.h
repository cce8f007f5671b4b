/* Runs the flat kernel that precedes this text, one item to a thread. */

KERNEL void flat_kernel(ARGS(wk_flat_launch_args), BUFFER(1, u8, first), BUFFER(2, u8, second),
                        BUFFER(3, u8, third), BUFFER(4, u8, fourth), BUFFER(5, u8, fifth)) {
  AWAIT_EARLIER();
  i64 item = (i64)GROUP_ID * THREADS + THREAD_ID;
  if (item >= args.count) return;
  flat_item(item, args.own, first + args.offsets_bytes[0], second + args.offsets_bytes[1],
            third + args.offsets_bytes[2], fourth + args.offsets_bytes[3],
            fifth + args.offsets_bytes[4]);
}

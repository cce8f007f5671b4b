/* The element of each block of a row that a sort would put first. Block j has the elements j,
 * j + blocks, and so on. Operands: the results, and the rows. */

FLAT(block_best) {
  i64 blocks = args.block_best.blocks;
  GLOBAL const S *block = OPERAND(1, S) + item / blocks * args.block_best.length + item % blocks;
  T best = LOAD(S, block[0]);
  for (i64 i = 1; i < args.block_best.block_size; i++) {
    T value = LOAD(S, block[i * blocks]);
    bool leads =
        args.block_best.largest ? value > best || IS_NAN(value) : value < best || IS_NAN(best);
    best = leads ? value : best;
  }
  OPERAND(0, S)[item] = STORE(S, best);
}

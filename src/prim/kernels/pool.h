FLAT(pool) {
  OPERAND(0, i64)[item] = args.pool.form;
}

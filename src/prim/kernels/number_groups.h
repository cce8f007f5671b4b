/* From the group of each place in an order, finds where the groups begin and which group each row
 * is in. Operands: the bounds, the groups' numbers, the order, and the inverse. S is int64. */

FLAT(number_groups) {
  GLOBAL const i64 *numbers = OPERAND(1, i64);
  i64 number = numbers[item];
  if (item == 0 || numbers[item - 1] != number) OPERAND(0, i64)[number] = item;
  if (item == args.group.rows - 1) OPERAND(0, i64)[number + 1] = args.group.rows;
  if (args.group.has_inverse)
    OPERAND(3, i64)[args.group.has_order ? OPERAND(2, i64)[item] : item] = number;
}

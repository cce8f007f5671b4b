/* Takes the last digit in `base` off a number, as in turning a place into coordinates. */
INLINE INDEX take_digit(PRIVATE INDEX *number, i64 base) {
  INDEX rest = *number / (INDEX)base;
  INDEX digit = *number - rest * (INDEX)base;
  *number = rest;
  return digit;
}

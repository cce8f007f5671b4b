/* How the host and the device both find their way in a convolution. */

/* Depth, height and width. A convolution in fewer dimensions has leading axes of size 1. */
enum { WK_AXES = 3, WK_LAST_AXIS = WK_AXES - 1 };

/* The operands of a loop over outputs. A window's corner is where its first tap falls, perhaps in
 * the padding: as an offset into the input, and as a coordinate on each axis. */
enum {
  WK_PLACE_OUT,
  WK_PLACE_IN,
  WK_PLACE_CORNER,
  WK_PLACE_WEIGHT = WK_PLACE_CORNER + WK_AXES,
  WK_PLACE_BIAS,
  WK_PLACE_OPERANDS
};

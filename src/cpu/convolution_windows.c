/* The addresses that the windows of a convolution read. They are integers, because those of corners
 * in the padding lie outside the input. */
#include "cpu/convolution.h"

wk_tap wk_tap_at(const wk_convolution_command *phase, int64_t index) {
  wk_tap tap = {0};
  for (int i = WK_LAST_AXIS; i >= 0; i--) {
    int64_t step = index % phase->axes[i].taps;
    index /= phase->axes[i].taps;
    tap.moves[i] = step * phase->axes[i].dilation;
    tap.input += tap.moves[i] * phase->in.axes[i];
    tap.weight += step * phase->weight.axes[i];
  }
  return tap;
}

static int64_t offset_of(const wk_cursor *place, int operand) {
  return place->loop->operands[operand].offset + place->at[operand];
}

static bool is_within(int64_t x, int64_t size) {
  return x >= 0 && x < size;
}

/* Fills the band from `row` on for `count` places along one row of the image. */
static void point_along_row(const wk_windows *windows, const wk_band *band, int64_t row,
                            int64_t count) {
  const wk_sweep *axes = windows->phase->axes;
  const wk_images in = windows->phase->in;
  const wk_sweep width = axes[WK_LAST_AXIS];
  const int64_t bytes = wk_width(in.at.dtype);
  const uintptr_t zeros = (uintptr_t)windows->zeros;
  const uintptr_t step = (uintptr_t)(width.stride * in.axes[WK_LAST_AXIS] * bytes);
  const int64_t start = offset_of(&windows->place, WK_PLACE_IN) + windows->channel;
  int64_t corner[WK_AXES];
  for (int i = 0; i < WK_AXES; i++)
    corner[i] = offset_of(&windows->place, WK_PLACE_CORNER + i);

  for (int64_t t = 0; t < band->run_count; t++) {
    const wk_tap tap = windows->taps[t];
    uintptr_t *run = band->runs[t] + row;
    uintptr_t address = (uintptr_t)in.at.buffer->memory + (uintptr_t)((start + tap.input) * bytes);
    for (int64_t i = 0; i < count; i++, address += step)
      run[i] = address;

    int64_t x = corner[WK_LAST_AXIS] + tap.moves[WK_LAST_AXIS];
    bool row_exists = is_within(corner[0] + tap.moves[0], axes[0].inputs) &&
                      is_within(corner[1] + tap.moves[1], axes[1].inputs);
    for (int64_t i = 0; i < count && (!row_exists || x + i * width.stride < 0); i++)
      run[i] = zeros;
    for (int64_t i = count - 1; i >= 0 && x + i * width.stride >= width.inputs; i--)
      run[i] = zeros;
  }
}

void wk_windows_next(wk_windows *windows, const wk_band *band) {
  for (int64_t row = 0; row < band->rows;) {
    int64_t count = wk_cursor_run(&windows->place, band->rows - row);
    point_along_row(windows, band, row, count);
    wk_cursor_advance(&windows->place, count);
    row += count;
  }
  for (int64_t row = band->rows; row % WK_STRIP_ROWS != 0; row++)
    for (int64_t t = 0; t < band->run_count; t++)
      band->runs[t][row] = (uintptr_t)windows->zeros;
}

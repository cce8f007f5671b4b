/* The gradient of a convolution's weight, as a product over all places. Its rows are the elements
 * of a window, tap by tap, and its columns are output channels. A band of rows is unfolded for a
 * slice of the places at a time. */
#include "cpu/convolution.h"

#include <string.h>

enum { SLICE_PLACES = 256, FEW_CHANNELS = 4 };

typedef struct blocking {
  const wk_convolution_command *c;
  const wk_product_loops_of *loops;
  wk_dtype compute;
  wk_blocks blocks;
  int64_t sums_at, sums_row, band_at, band_row, gradients_at;
} blocking;

/* Neighbouring outputs along the last axis. */
typedef struct stretch {
  int64_t first, count; /* within the slice */
  int64_t image, index[WK_AXES];
} stretch;

typedef struct slice {
  int64_t group, places, stretch_count;
  stretch stretches[SLICE_PLACES];
} slice;

static void cut_slice(const wk_convolution_command *c, slice *part, int64_t start) {
  part->places = wk_lesser(SLICE_PLACES, c->batch * wk_convolution_area(c) - start);
  part->stretch_count = 0;
  for (int64_t first = 0; first < part->places;) {
    stretch *next = &part->stretches[part->stretch_count++];
    next->image = start + first;
    for (int i = WK_LAST_AXIS; i >= 0; i--) {
      next->index[i] = next->image % c->axes[i].outputs;
      next->image /= c->axes[i].outputs;
    }
    next->first = first;
    next->count =
        wk_lesser(part->places - first, c->axes[WK_LAST_AXIS].outputs - next->index[WK_LAST_AXIS]);
    first += next->count;
  }
}

/* As [places, channels], from one output channel of the group on. */
static wk_array gradients_of(const wk_convolution_command *c, const slice *part, stretch run,
                             int64_t channel) {
  int64_t at =
      run.image * c->out.batch + (part->group * c->out_channels + channel) * c->out.channel;
  for (int i = 0; i < WK_AXES; i++)
    at += run.index[i] * c->out.axes[i];
  return (wk_array){wk_address(c->out.at, at), c->out.at.dtype, c->out.axes[WK_LAST_AXIS],
                    c->out.channel};
}

/* Fills `count` rows of zeros with what one tap reads of the channels from `channel` on. */
static void unfold(const blocking *job, wk_array band, const slice *part, wk_tap tap,
                   int64_t channel, int64_t count) {
  const wk_convolution_command *c = job->c;
  wk_sweep width = c->axes[WK_LAST_AXIS];
  for (const stretch *run = part->stretches; run < part->stretches + part->stretch_count; run++) {
    int64_t at =
        run->image * c->in.batch + (part->group * c->in_channels + channel) * c->in.channel;
    int64_t x = 0;
    bool is_inside = true;
    for (int i = 0; i < WK_AXES; i++) {
      x = run->index[i] * c->axes[i].stride - c->axes[i].padding + tap.moves[i];
      at += x * c->in.axes[i];
      is_inside = is_inside && (x >= 0 || i == WK_LAST_AXIS) && x < c->axes[i].inputs;
    }
    if (!is_inside) continue;
    int64_t skipped = x < 0 ? wk_ceil_div(-x, width.stride) : 0;
    int64_t end = wk_lesser(run->count, wk_ceil_div(width.inputs - x, width.stride));
    int64_t step = width.stride * c->in.axes[WK_LAST_AXIS];
    if (skipped < end)
      job->loops->widen(wk_array_at(band, 0, run->first + skipped),
                        (wk_array){wk_address(c->in.at, at + skipped * step), c->in.at.dtype,
                                   c->in.channel, step},
                        count, end - skipped);
  }
}

/* How many of the rows from `row` to `end` have the tap of the first. */
static int64_t rows_of_tap(const wk_convolution_command *c, int64_t row, int64_t end) {
  return wk_lesser(end - row, c->in_channels - row % c->in_channels);
}

static void add_slice(const blocking *job, char *scratch, const slice *part, wk_patch block) {
  const wk_convolution_command *c = job->c;
  wk_array sums = {scratch + job->sums_at, job->compute, job->sums_row, 1};
  wk_array band = {scratch + job->band_at, job->compute, job->band_row, 1};

  /* A few columns would leave most of a panel idle, so they are taken as dot products. */
  bool is_thin = block.columns < FEW_CHANNELS;
  wk_packed packed = {scratch + job->gradients_at, part->places, block.columns};
  wk_array columns = {packed.data, job->compute, 1, SLICE_PLACES};
  for (const stretch *run = part->stretches; run < part->stretches + part->stretch_count; run++) {
    wk_array from = gradients_of(c, part, *run, block.column);
    if (is_thin)
      job->loops->widen(wk_transposed(wk_array_at(columns, run->first, 0)), wk_transposed(from),
                        block.columns, run->count);
    else
      job->loops->pack(packed, run->first, from, run->count);
  }

  for (int64_t top = block.row; top < block.row + block.rows; top += WK_BAND_ROWS) {
    int64_t rows = wk_lesser(WK_BAND_ROWS, block.row + block.rows - top);
    memset(band.data, 0, (size_t)(rows * band.row * wk_width(job->compute)));
    for (int64_t row = top; row < top + rows; row += rows_of_tap(c, row, top + rows))
      unfold(job, wk_array_at(band, row - top, 0), part, wk_tap_at(c, row / c->in_channels),
             row % c->in_channels, rows_of_tap(c, row, top + rows));
    wk_array own = wk_array_at(sums, top - block.row, 0);
    if (is_thin)
      wk_cpu_multiply_thin(own, band, columns, rows, block.columns, part->places);
    else
      wk_cpu_multiply(own, band, rows, part->places, packed, true);
  }
}

static void run_blocks(const void *context, int64_t begin, int64_t end, char *scratch) {
  const blocking *job = context;
  const wk_convolution_command *c = job->c;
  wk_blocks blocks = job->blocks;
  wk_array sums = {scratch + job->sums_at, job->compute, job->sums_row, 1};
  slice part;
  for (int64_t item = begin; item < end; item++) {
    part.group = item / blocks.across / blocks.down;
    wk_patch block = {.row = item / blocks.across % blocks.down * blocks.rows,
                      .column = item % blocks.across * blocks.columns};
    block.rows = wk_lesser(blocks.rows, wk_convolution_window(c) - block.row);
    block.columns = wk_lesser(blocks.columns, c->out_channels - block.column);
    memset(sums.data, 0, (size_t)(block.rows * sums.row * wk_width(job->compute)));
    for (int64_t start = 0; start < c->batch * wk_convolution_area(c); start += SLICE_PLACES) {
      cut_slice(c, &part, start);
      add_slice(job, scratch, &part, block);
    }
    int64_t last = block.row + block.rows;
    for (int64_t row = block.row; row < last; row += rows_of_tap(c, row, last)) {
      int64_t at = part.group * c->weight.group + block.column * c->weight.out +
                   row % c->in_channels * c->weight.in + wk_tap_at(c, row / c->in_channels).weight;
      job->loops->finish(
          (wk_array){wk_address(c->weight.at, at), c->weight.at.dtype, c->weight.in, c->weight.out},
          wk_array_at(sums, row - block.row, 0), rows_of_tap(c, row, last), block.columns,
          &(wk_ending){NULL});
    }
  }
}

void wk_cpu_filter_gradient(wk_scope *s, const wk_convolution_command *command) {
  wk_dtype dtype = command->in.at.dtype;
  wk_blocks blocks =
      wk_cpu_blocks(dtype, command->groups, wk_convolution_window(command), command->out_channels);
  blocking job = {command, wk_product_loops_for(dtype), wk_compute_dtype(dtype), blocks};
  int64_t bytes = 0;
  job.sums_at = wk_reserve_sums(&bytes, dtype, blocks.rows, blocks.columns, &job.sums_row);
  job.band_at = wk_reserve_sums(&bytes, dtype, WK_BAND_ROWS, SLICE_PLACES, &job.band_row);
  job.gradients_at = wk_reserve_packed(&bytes, dtype, SLICE_PLACES, blocks.columns);
  int64_t cost = blocks.rows * blocks.columns * command->batch * wk_convolution_area(command);
  wk_cpu_run(
      s, (wk_job){run_blocks, &job, command->groups * blocks.down * blocks.across, cost, bytes});
}

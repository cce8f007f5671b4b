/* A convolution as a product whose rows are windows. Nothing is unfolded: with its channels last,
 * the input has a run of adjacent elements for each tap, and the loops are given their addresses.
 */
#include "cpu/product.h"

#include <string.h>

/* With one input channel and fewer outputs than this, groups fill a register better than they. */
enum { DEPTHWISE_BELOW = 8, SLICE_TAPS = 64, STAGED_PLACES = 256 };

typedef struct blocking {
  const wk_convolution_command *phase;
  const wk_product_loops_of *loops;
  wk_dtype compute;
  bool is_depthwise;
  wk_loop places;

  /* There are `count` products with `n` columns: one for each group, or if it is depthwise, one
   * for each output channel of a group, with a column for each group. */
  int64_t count, n;
  wk_blocks blocks;
  int64_t slice_taps, slice_channels;
  int64_t out_run; /* places that are evenly spaced in the output */
  int64_t sums_at, sums_row, b_at, zeros_at, zeros_bytes;
} blocking;

typedef struct block {
  int64_t first, m, n;
  int64_t in_channel, out_channel, channel_step; /* of column 0, and to the next output channel */
  wk_array weight, sums; /* the weight has a row for each input channel, at the first tap */
  char *scratch;
} block;

/* A range of taps, and of input channels. */
typedef struct slice {
  int64_t tap, taps, channel, channels;
} slice;

/* How far a tap is from the corner of its window: on each axis, in the input and in the weight. */
typedef struct tap_place {
  int64_t moves[WK_AXES], input, weight;
} tap_place;

static tap_place place_of_tap(const wk_convolution_command *phase, int64_t tap) {
  tap_place at = {0};
  for (int i = WK_LAST_AXIS; i >= 0; i--) {
    int64_t index = tap % phase->axes[i].taps;
    tap /= phase->axes[i].taps;
    at.moves[i] = index * phase->axes[i].dilation;
    at.input += at.moves[i] * phase->in.axes[i];
    at.weight += index * phase->weight.axes[i];
  }
  return at;
}

static bool is_within(int64_t x, int64_t size) {
  return x >= 0 && x < size;
}

/* The addresses that one tap reads for `count` outputs along a row of the image. */
static void point_row(const wk_convolution_command *phase, const int64_t *corner, uintptr_t input,
                      const tap_place *tap, int64_t count, uintptr_t zeros, uintptr_t *run) {
  wk_sweep width = phase->axes[WK_LAST_AXIS];
  int64_t x = corner[WK_LAST_AXIS] + tap->moves[WK_LAST_AXIS];
  bool row_exists = is_within(corner[0] + tap->moves[0], phase->axes[0].inputs) &&
                    is_within(corner[1] + tap->moves[1], phase->axes[1].inputs);
  int64_t first = 0;
  for (; first < count && (!row_exists || x + first * width.stride < 0); first++)
    run[first] = zeros;
  for (; count > first && x + (count - 1) * width.stride >= width.inputs; count--)
    run[count - 1] = zeros;
  int64_t bytes = wk_width(phase->in.at.dtype);
  uintptr_t step = (uintptr_t)(width.stride * phase->in.axes[WK_LAST_AXIS] * bytes);
  input += (uintptr_t)(tap->input * bytes) + (uintptr_t)first * step;
  for (; first < count; first++, input += step)
    run[first] = input;
}

/* Fills in the runs of a band, whose places the cursor passes over. */
static void point_band(const blocking *job, const block *mine, slice part, const tap_place *taps,
                       wk_cursor *cursor, const wk_band *band) {
  const wk_operand *starts = job->places.operands;
  wk_operand in = starts[WK_PLACE_IN];
  uintptr_t zeros = (uintptr_t)(mine->scratch + job->zeros_at);
  for (int64_t row = 0; row < band->rows;) {
    int64_t count = wk_cursor_run(cursor, band->rows - row);
    int64_t corner[WK_AXES];
    for (int i = 0; i < WK_AXES; i++)
      corner[i] = starts[WK_PLACE_CORNER + i].offset + cursor->at[WK_PLACE_CORNER + i];
    int64_t offset = in.offset + cursor->at[WK_PLACE_IN] + mine->in_channel + part.channel;
    uintptr_t input = (uintptr_t)in.buffer->memory + (uintptr_t)(offset * wk_width(in.dtype));
    for (int64_t t = 0; t < part.taps; t++)
      point_row(job->phase, corner, input, &taps[t], count, zeros, band->runs[t] + row);
    wk_cursor_advance(cursor, count);
    row += count;
  }
  for (int64_t row = band->rows; row % WK_STRIP_ROWS != 0; row++)
    for (int64_t t = 0; t < part.taps; t++)
      band->runs[t][row] = zeros;
}

static void finish_band(const blocking *job, const block *mine, int64_t first,
                        const wk_band *band) {
  const wk_convolution_command *phase = job->phase;
  wk_ending ending = {0};
  if (phase->bias.buffer)
    ending.addend = (wk_array){wk_address(phase->bias, mine->out_channel), phase->bias.dtype, 0,
                               mine->channel_step};
  for (int64_t row = 0; row < band->rows;) {
    int64_t count = wk_lesser(band->rows - row, job->out_run - (first + row) % job->out_run);
    wk_cursor cursor;
    wk_cursor_seek(&cursor, &job->places, first + row);
    int64_t offset = cursor.at[WK_PLACE_OUT] + mine->out_channel * phase->out.channel;
    wk_array out = {wk_address(phase->out.at, offset), phase->out.at.dtype,
                    phase->out.axes[WK_LAST_AXIS], mine->channel_step * phase->out.channel};
    job->loops->finish(out, wk_array_at(band->sums, row, 0), count, mine->n, &ending);
    row += count;
  }
}

static void run_slice(const blocking *job, const block *mine, slice part, bool is_first,
                      bool is_last) {
  wk_run runs[SLICE_TAPS];
  tap_place taps[SLICE_TAPS];
  wk_packed b = {mine->scratch + job->b_at, part.taps * part.channels, mine->n};
  wk_array lines = {b.data, job->compute, job->sums_row, 1};
  if (job->is_depthwise) memset(b.data, 0, (size_t)(part.taps * lines.row * wk_width(lines.dtype)));
  for (int64_t t = 0; t < part.taps; t++) {
    taps[t] = place_of_tap(job->phase, part.tap + t);
    wk_array weight = wk_array_at(mine->weight, part.channel, 0);
    weight.data += taps[t].weight * wk_width(weight.dtype);
    if (job->is_depthwise)
      job->loops->widen(wk_array_at(lines, t, 0), weight, 1, mine->n);
    else
      job->loops->pack(b, t * part.channels, weight, part.channels);
  }

  wk_cursor cursor;
  wk_cursor_seek(&cursor, &job->places, mine->first);
  for (int64_t row = 0; row < mine->m; row += WK_BAND_ROWS) {
    wk_array sums = wk_array_at(mine->sums, is_first && is_last ? 0 : row, 0);
    wk_band band = {
        sums, runs, wk_lesser(WK_BAND_ROWS, mine->m - row), part.taps, part.channels, b, !is_first};
    point_band(job, mine, part, taps, &cursor, &band);
    if (job->is_depthwise)
      wk_product_loops_for(job->phase->in.at.dtype)->multiply_columns(&band, lines);
    else
      job->loops->multiply(&band);
    if (is_last) finish_band(job, mine, mine->first + row, &band);
  }
}

static block block_at(const blocking *job, int64_t item, char *scratch) {
  const wk_convolution_command *phase = job->phase;
  wk_blocks blocks = job->blocks;
  int64_t column = item % blocks.across * blocks.columns;
  int64_t product = item / blocks.across % job->count;
  int64_t first = item / blocks.across / job->count * blocks.rows;
  int64_t group = job->is_depthwise ? column : product;
  int64_t channel = job->is_depthwise ? product : column;
  wk_filters weight = phase->weight;
  return (block){
      .first = first,
      .m = wk_lesser(blocks.rows, wk_loop_numel(&job->places) - first),
      .n = wk_lesser(blocks.columns, job->n - column),
      .in_channel = group * phase->in_channels,
      .out_channel = group * phase->out_channels + channel,
      .channel_step = job->is_depthwise ? phase->out_channels : 1,
      .weight = {wk_address(weight.at, group * weight.group + channel * weight.out),
                 weight.at.dtype, weight.in, job->is_depthwise ? weight.group : weight.out},
      .sums = {scratch + job->sums_at, job->compute, job->sums_row, 1},
      .scratch = scratch,
  };
}

static void run_blocks(const void *context, int64_t begin, int64_t end, char *scratch) {
  const blocking *job = context;
  int64_t taps = wk_convolution_taps(job->phase);
  int64_t channels = job->phase->in_channels;
  int64_t tap_slices = wk_greater(wk_ceil_div(taps, job->slice_taps), 1);
  int64_t slices = tap_slices * wk_ceil_div(channels, job->slice_channels);
  memset(scratch + job->zeros_at, 0, (size_t)job->zeros_bytes);
  for (int64_t item = begin; item < end; item++) {
    block mine = block_at(job, item, scratch);
    for (int64_t i = 0; i < slices; i++) {
      slice part = {.tap = i % tap_slices * job->slice_taps,
                    .channel = i / tap_slices * job->slice_channels};
      part.taps = wk_lesser(job->slice_taps, taps - part.tap);
      part.channels = wk_lesser(job->slice_channels, channels - part.channel);
      run_slice(job, &mine, part, i == 0, i == slices - 1);
    }
  }
}

static int64_t even_places(const wk_loop *places) {
  const int64_t *strides = places->strides[WK_PLACE_OUT];
  int64_t run = places->sizes[0];
  for (int d = 1; d < places->rank && (places->sizes[d] == 1 || strides[d] == run * strides[0]);
       d++)
    run *= places->sizes[d];
  return run;
}

static bool is_depthwise(const wk_convolution_command *c) {
  return c->in_channels == 1 && c->out_channels < wk_lesser(DEPTHWISE_BELOW, c->groups);
}

static void run_phase(wk_scope *s, const wk_convolution_command *phase) {
  wk_dtype dtype = phase->out.at.dtype;
  blocking job = {phase, wk_product_loops_for(dtype), wk_compute_dtype(dtype), is_depthwise(phase)};
  wk_convolution_places(phase, &job.places);
  job.out_run = even_places(&job.places);
  job.count = job.is_depthwise ? phase->out_channels : phase->groups;
  job.n = job.is_depthwise ? phase->groups : phase->out_channels;
  job.blocks = wk_cpu_blocks(dtype, job.count, wk_loop_numel(&job.places), job.n);

  int64_t taps = wk_greater(wk_convolution_taps(phase), 1);
  int64_t depth = wk_cpu_slice_depth(dtype);
  job.slice_channels = wk_even_part(phase->in_channels, wk_greater(depth / taps, 64), 16);
  job.slice_taps = wk_even_part(taps, wk_lesser(SLICE_TAPS, depth * 5 / 4 / job.slice_channels), 1);
  bool is_sliced = job.slice_taps < taps || job.slice_channels < phase->in_channels;

  int64_t bytes = 0;
  job.sums_at = wk_reserve_sums(&bytes, dtype, is_sliced ? job.blocks.rows : WK_BAND_ROWS,
                                job.blocks.columns, &job.sums_row);
  job.b_at = job.is_depthwise
                 ? wk_reserve(&bytes, dtype, job.slice_taps * job.sums_row)
                 : wk_reserve_packed(&bytes, dtype, job.slice_taps * job.slice_channels,
                                     job.blocks.columns);
  job.zeros_at = wk_reserve(&bytes, dtype, wk_greater(job.slice_channels, job.sums_row));
  job.zeros_bytes = bytes - job.zeros_at;
  wk_cpu_run(s, (wk_job){run_blocks, &job, job.count * job.blocks.down * job.blocks.across,
                         job.blocks.rows * job.sums_row * wk_ceil_div(taps * phase->in_channels, 8),
                         bytes});
}

/* A copy of the input in the compute type, with its channels last and padded with zeros. */
typedef struct staging {
  wk_images from, to;
  int64_t area, channels, parts; /* parts of one image */
} staging;

static void stage_parts(const void *context, int64_t begin, int64_t end, char *scratch) {
  const staging *job = context;
  wk_images from = job->from;
  wk_images to = job->to;
  (void)scratch;
  for (int64_t item = begin; item < end; item++) {
    int64_t image = item / job->parts;
    int64_t first = item % job->parts * STAGED_PLACES;
    int64_t count = wk_lesser(STAGED_PLACES, job->area - first);
    wk_array source = {wk_address(from.at, image * from.batch), from.at.dtype,
                       from.axes[WK_LAST_AXIS], from.channel};
    wk_array copy = {wk_address(to.at, image * to.batch), to.at.dtype, to.axes[WK_LAST_AXIS], 1};
    copy = wk_array_at(copy, first, 0);
    if (copy.row > job->channels)
      memset(copy.data, 0, (size_t)(count * copy.row * wk_width(copy.dtype)));
    wk_product_loops_for(source.dtype)
        ->widen(copy, wk_array_at(source, first, 0), count, job->channels);
  }
}

/* The caller releases the buffer. */
static wk_images staged(wk_scope *s, const wk_convolution_command *c, int64_t padded_channels) {
  staging job = {c->in, {.channel = 1}, 1, c->groups * c->in_channels};
  for (int i = WK_LAST_AXIS; i >= 0; i--) {
    job.to.axes[i] = job.area * padded_channels;
    job.area *= c->axes[i].inputs;
  }
  job.to.batch = job.area * padded_channels;
  job.parts = wk_ceil_div(job.area, STAGED_PLACES);
  wk_dtype compute = wk_compute_dtype(c->in.at.dtype);
  size_t size_bytes = (size_t)(c->batch * job.to.batch * wk_width(compute));
  job.to.at = (wk_operand){wk_buffer_create(s, &wk_cpu, size_bytes), compute, 0};
  wk_cpu_run(s, (wk_job){stage_parts, &job, c->batch * job.parts, STAGED_PLACES * job.channels, 0});
  return job.to;
}

void wk_cpu_convolution(wk_scope *s, const wk_convolution_command *command) {
  wk_matmul_command matmul;
  if (wk_convolution_as_matmul(command, &matmul)) {
    wk_cpu_matmul(s, &matmul);
    return;
  }

  /* The depthwise loops read any dtype, but whole registers. */
  wk_convolution_command whole = *command;
  wk_dtype dtype = command->in.at.dtype;
  int64_t channels = command->groups * command->in_channels;
  bool reads_registers = is_depthwise(command);
  int64_t padded =
      wk_round_up(channels, reads_registers ? wk_product_loops_for(dtype)->lane_count : 1);
  bool stages = (command->in.channel != 1 && channels > 1) || padded != channels ||
                (!reads_registers && dtype != wk_compute_dtype(dtype));
  if (stages) whole.in = staged(s, command, padded);
  for (int64_t i = 0; i < wk_convolution_phase_count(&whole) && wk_ok(s); i++) {
    wk_convolution_command phase = wk_convolution_phase(&whole, i);
    run_phase(s, &phase);
  }
  if (stages) wk_buffer_release(whole.in.at.buffer);
}

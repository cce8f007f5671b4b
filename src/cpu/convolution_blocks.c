/* Cuts a phase into blocks of places and channels, one thread to a block, and its windows into
 * slices of taps and input channels. */
#include "cpu/convolution.h"

#include <string.h>

enum { SLICE_TAPS = 64, SLICE_CHANNELS = 64, BUNDLE_GROUPS = 16 };

typedef struct blocking {
  const wk_convolution_command *phase;
  const wk_product_loops_of *loops;
  wk_dtype compute;
  bool is_depthwise;
  wk_loop places;
  int64_t out_run; /* places that are evenly spaced in the output */

  /* A product has a column for each output channel of a group. Those of small groups go in bundles,
   * which share their addresses and cache lines. If it is depthwise, a product has a column for
   * each group instead. */
  int64_t bundles, bundle_groups, n;
  wk_blocks blocks;
  int64_t slice_taps, slice_channels, slices;
  int64_t sums_at, sums_row, b_at, b_bytes, zeros_at, zeros_bytes;
} blocking;

typedef struct block {
  int64_t first, m, n, groups;
  int64_t in_channel, out_channel, channel_step; /* of column 0, and to the next output channel */
  wk_array weight; /* a row for each input channel, at the first tap */
  wk_array sums;
  bool keeps_sums; /* there are sums for all rows, and not just for a band */
  char *scratch;
} block;

static wk_array out_at(const blocking *job, const block *mine, int64_t row) {
  wk_images out = job->phase->out;
  wk_cursor place;
  wk_cursor_seek(&place, &job->places, mine->first + row);
  return (wk_array){wk_address(out.at, place.at[WK_PLACE_OUT] + mine->out_channel * out.channel),
                    out.at.dtype, out.axes[WK_LAST_AXIS], mine->channel_step * out.channel};
}

static block block_at(const blocking *job, int64_t item, char *scratch) {
  const wk_convolution_command *phase = job->phase;
  wk_blocks blocks = job->blocks;
  wk_filters weight = phase->weight;
  int64_t column = item % blocks.across * blocks.columns;
  int64_t bundle = item / blocks.across % job->bundles;
  int64_t first = item / blocks.across / job->bundles * blocks.rows;
  int64_t group = job->is_depthwise ? column : bundle * job->bundle_groups;
  int64_t channel = job->is_depthwise ? bundle : column;
  block mine = {
      .first = first,
      .m = wk_lesser(blocks.rows, wk_loop_numel(&job->places) - first),
      .n = wk_lesser(blocks.columns, job->n - column),
      .groups = wk_lesser(job->bundle_groups, phase->groups - group),
      .in_channel = group * phase->in_channels,
      .out_channel = group * phase->out_channels + channel,
      .channel_step = job->is_depthwise ? phase->out_channels : 1,
      .weight = {wk_address(weight.at, group * weight.group + channel * weight.out),
                 weight.at.dtype, weight.in, job->is_depthwise ? weight.group : weight.out},
      .scratch = scratch,
  };
  wk_array out = out_at(job, &mine, 0);
  bool in_place = job->out_run == wk_loop_numel(&job->places) && wk_holds_sums(out, mine.n);
  mine.sums = in_place ? out : (wk_array){scratch + job->sums_at, job->compute, job->sums_row, 1};
  mine.keeps_sums = in_place || job->slices > 1;
  return mine;
}

static wk_array depthwise_weights(const blocking *job, const block *mine) {
  return (wk_array){mine->scratch + job->b_at, job->compute, job->sums_row, 1};
}

static wk_packed packed_weights(const blocking *job, const block *mine, const wk_band *band,
                                int64_t group) {
  return (wk_packed){mine->scratch + job->b_at + group * job->b_bytes,
                     band->run_count * band->run_length, mine->n};
}

static void pack_weights(const blocking *job, const block *mine, const wk_band *band,
                         const wk_tap *taps, int64_t channel) {
  if (job->is_depthwise) memset(mine->scratch + job->b_at, 0, (size_t)job->b_bytes);
  for (int64_t group = 0; group < mine->groups; group++) {
    for (int64_t t = 0; t < band->run_count; t++) {
      wk_array weight = wk_array_at(mine->weight, channel, 0);
      weight.data += (group * job->phase->weight.group + taps[t].weight) * wk_width(weight.dtype);
      if (job->is_depthwise)
        job->loops->widen(wk_array_at(depthwise_weights(job, mine), t, 0), weight, 1, mine->n);
      else
        job->loops->pack(packed_weights(job, mine, band, group), t * band->run_length, weight,
                         band->run_length);
    }
  }
}

/* A group's last register may reach into the sums of the next, which then overwrites them. */
static void multiply(const blocking *job, const block *mine, wk_band band) {
  for (int64_t group = 0; group < mine->groups; group++) {
    band.b = packed_weights(job, mine, &band, group);
    if (job->is_depthwise)
      wk_product_loops_for(job->phase->in.at.dtype)
          ->multiply_columns(&band, depthwise_weights(job, mine));
    else
      job->loops->multiply(&band);
    band.skipped += job->phase->in_channels;
    band.sums = wk_array_at(band.sums, 0, mine->n);
  }
}

static void finish(const blocking *job, const block *mine, int64_t first, const wk_band *band) {
  wk_operand bias = job->phase->bias;
  wk_ending ending = {0};
  if (bias.buffer)
    ending.addend =
        (wk_array){wk_address(bias, mine->out_channel), bias.dtype, 0, mine->channel_step};
  for (int64_t row = 0; row < band->rows;) {
    int64_t left_in_run = job->out_run - (mine->first + first + row) % job->out_run;
    int64_t count = wk_lesser(band->rows - row, left_in_run);
    job->loops->finish(out_at(job, mine, first + row), wk_array_at(band->sums, row, 0), count,
                       mine->groups * mine->n, &ending);
    row += count;
  }
}

static void run_slice(const blocking *job, const block *mine, int64_t slice) {
  const wk_convolution_command *phase = job->phase;
  int64_t channel_slices = wk_ceil_div(phase->in_channels, job->slice_channels);
  int64_t channel = slice % channel_slices * job->slice_channels;
  int64_t first_tap = slice / channel_slices * job->slice_taps;
  wk_run runs[SLICE_TAPS];
  wk_band band = {
      .runs = runs,
      .run_count = wk_lesser(job->slice_taps, wk_convolution_taps(phase) - first_tap),
      .run_length = wk_lesser(job->slice_channels, phase->in_channels - channel),
      .adds = slice > 0,
  };
  wk_tap taps[SLICE_TAPS];
  for (int64_t t = 0; t < band.run_count; t++)
    taps[t] = wk_tap_at(phase, first_tap + t);
  pack_weights(job, mine, &band, taps, channel);

  wk_windows windows = {phase, taps, mine->in_channel + channel, mine->scratch + job->zeros_at};
  wk_cursor_seek(&windows.place, &job->places, mine->first);
  for (int64_t row = 0; row < mine->m; row += WK_BAND_ROWS) {
    band.rows = wk_lesser(WK_BAND_ROWS, mine->m - row);
    band.sums = wk_array_at(mine->sums, mine->keeps_sums ? row : 0, 0);
    wk_windows_next(&windows, &band);
    multiply(job, mine, band);
    if (slice == job->slices - 1) finish(job, mine, row, &band);
  }
}

static void run_blocks(const void *context, int64_t begin, int64_t end, char *scratch) {
  const blocking *job = context;
  memset(scratch + job->zeros_at, 0, (size_t)job->zeros_bytes);
  for (int64_t item = begin; item < end; item++) {
    block mine = block_at(job, item, scratch);
    for (int64_t slice = 0; slice < job->slices; slice++)
      run_slice(job, &mine, slice);
  }
}

static int64_t even_places(const wk_loop *places) {
  const int64_t *strides = places->strides[WK_PLACE_OUT];
  int64_t run = places->sizes[0];
  for (int d = 1; d < places->rank; d++) {
    if (places->sizes[d] > 1 && strides[d] != run * strides[0]) break;
    run *= places->sizes[d];
  }
  return run;
}

static void cut(blocking *job) {
  const wk_convolution_command *phase = job->phase;
  int64_t taps = wk_greater(wk_convolution_taps(phase), 1);
  int64_t depth = wk_cpu_slice_depth(job->compute);
  /* A slice is as few pieces of the weight as can be. */
  int64_t channels = phase->weight.in == 1 ? depth : wk_greater(depth / taps, SLICE_CHANNELS);
  job->slice_channels = wk_even_part(phase->in_channels, channels, 16);
  job->slice_taps =
      wk_even_part(taps, wk_lesser(SLICE_TAPS, wk_ceil_div(depth * 9 / 8, job->slice_channels)), 1);
  job->slices =
      wk_ceil_div(taps, job->slice_taps) * wk_ceil_div(phase->in_channels, job->slice_channels);

  job->n = job->is_depthwise ? phase->groups : phase->out_channels;
  job->bundle_groups = 1;
  if (!job->is_depthwise && job->slices == 1 && job->n <= job->loops->panel_columns) {
    int64_t most = wk_lesser(BUNDLE_GROUPS, wk_ceil_div(2 * depth, taps * phase->in_channels));
    job->bundle_groups = wk_even_part(phase->groups, most, 2);
  }
  job->bundles =
      job->is_depthwise ? phase->out_channels : wk_ceil_div(phase->groups, job->bundle_groups);
  job->blocks = wk_cpu_blocks(job->compute, job->bundles, wk_loop_numel(&job->places), job->n);
}

/* Gives the size of the work space. */
static int64_t lay_out(blocking *job) {
  wk_dtype dtype = job->compute;
  int64_t bytes = 0;
  int64_t columns = job->bundle_groups * job->blocks.columns;
  job->sums_at = wk_reserve_sums(&bytes, dtype, job->slices > 1 ? job->blocks.rows : WK_BAND_ROWS,
                                 columns, &job->sums_row);
  int64_t zeros = wk_greater(job->bundle_groups * job->slice_channels, job->sums_row);
  job->zeros_at = wk_reserve(&bytes, dtype, zeros);
  job->zeros_bytes = bytes - job->zeros_at;
  job->b_at = job->is_depthwise
                  ? wk_reserve(&bytes, dtype, job->slice_taps * job->sums_row)
                  : wk_reserve_packed(&bytes, dtype, job->slice_taps * job->slice_channels,
                                      job->blocks.columns);
  job->b_bytes = bytes - job->b_at;
  return job->b_at + job->bundle_groups * job->b_bytes;
}

void wk_cpu_convolve_phase(wk_scope *s, const wk_convolution_command *phase) {
  wk_dtype dtype = phase->out.at.dtype;
  blocking job = {phase, wk_product_loops_for(dtype), wk_compute_dtype(dtype),
                  wk_cpu_is_depthwise(phase)};
  wk_convolution_places(phase, &job.places);
  job.out_run = even_places(&job.places);
  cut(&job);
  int64_t scratch_bytes = lay_out(&job);
  int64_t window = wk_convolution_taps(phase) * phase->in_channels;
  wk_cpu_run(s, (wk_job){run_blocks, &job, job.bundles * job.blocks.down * job.blocks.across,
                         job.blocks.rows * job.sums_row * (1 + window / 8), scratch_bytes});
}

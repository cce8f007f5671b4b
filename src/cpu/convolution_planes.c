/* A convolution with one input channel in a group and its channels outside, a plane at a time. In a
 * padded copy of a plane each tap is one offset for all outputs, so a register can span rows. What
 * it computes between their ends is dropped. */
#include "cpu/convolution.h"

#include <string.h>

/* Narrower rows are quicker to turn to channels last than to copy one by one. */
enum { NARROWEST = 24, FEW_CHANNELS = 8 };

typedef struct padding {
  wk_convolution_command padded; /* `in` has the strides of the copy */
  const wk_convolution_command *given;
  int64_t count; /* from the first output to the last, in the copy */
  int64_t plane_at, sums_at, weights_at, offsets_at;
} padding;

static int64_t padded_size(wk_sweep axis) {
  return axis.inputs + 2 * axis.padding;
}

bool wk_cpu_suits_planes(const wk_convolution_command *c) {
  bool suits = c->in_channels == 1 && c->out_channels < FEW_CHANNELS && !c->transposed &&
               c->in.axes[WK_LAST_AXIS] == 1 && c->axes[WK_LAST_AXIS].outputs >= NARROWEST;
  for (int i = 0; i < WK_AXES; i++)
    suits = suits && c->axes[i].stride == 1 && padded_size(c->axes[i]) <= 2 * c->axes[i].outputs;
  return suits;
}

static wk_array slab_of(wk_images x, int64_t image, int64_t channel, int64_t z) {
  char *data = wk_address(x.at, image * x.batch + channel * x.channel + z * x.axes[0]);
  return (wk_array){data, x.at.dtype, x.axes[1], x.axes[2]};
}

static void run_plane(const padding *job, int64_t image, int64_t group, char *scratch) {
  const wk_convolution_command *c = job->given;
  const wk_sweep *axes = c->axes;
  const wk_product_loops_of *loops = wk_product_loops_for(c->in.at.dtype);
  wk_dtype compute = wk_compute_dtype(c->in.at.dtype);
  wk_array plane = {scratch + job->plane_at, compute, padded_size(axes[2]), 1};
  wk_array sums = {scratch + job->sums_at, compute, plane.row, 1};
  wk_array weights = {scratch + job->weights_at, compute, 0, 1};
  int64_t height = padded_size(axes[1]);
  int64_t taps = wk_convolution_taps(c);
  for (int64_t z = 0; z < axes[0].inputs; z++)
    loops->widen(
        wk_array_at(plane, (z + axes[0].padding) * height + axes[1].padding, axes[2].padding),
        slab_of(c->in, image, group, z), axes[1].inputs, axes[2].inputs);

  for (int64_t channel = group * c->out_channels; channel < (group + 1) * c->out_channels;
       channel++) {
    wk_array filter = {wk_address(c->weight.at, channel * c->weight.out), c->weight.at.dtype, 0, 1};
    loops->widen(weights, filter, 1, taps);
    loops->correlate(sums.data, plane.data, job->count, weights.data,
                     (const int64_t *)(scratch + job->offsets_at), taps);
    wk_ending ending = {0};
    if (c->bias.buffer) ending.addend = (wk_array){wk_address(c->bias, channel), c->bias.dtype};
    for (int64_t z = 0; z < axes[0].outputs; z++)
      loops->finish(slab_of(c->out, image, channel, z), wk_array_at(sums, z * height, 0),
                    axes[1].outputs, axes[2].outputs, &ending);
  }
}

static void run_planes(const void *context, int64_t begin, int64_t end, char *scratch) {
  const padding *job = context;
  int64_t *offsets = (int64_t *)(scratch + job->offsets_at);
  for (int64_t t = 0; t < wk_convolution_taps(job->given); t++)
    offsets[t] = wk_tap_at(&job->padded, t).input;
  memset(scratch + job->plane_at, 0, (size_t)(job->sums_at - job->plane_at));
  for (int64_t item = begin; item < end; item++)
    run_plane(job, item / job->given->groups, item % job->given->groups, scratch);
}

void wk_cpu_convolve_planes(wk_scope *s, const wk_convolution_command *c) {
  padding job = {*c, c, 1};
  int64_t size = 1;
  for (int i = WK_LAST_AXIS; i >= 0; i--) {
    job.padded.in.axes[i] = size;
    job.count += (c->axes[i].outputs - 1) * size;
    size *= padded_size(c->axes[i]);
  }
  wk_dtype dtype = c->in.at.dtype;
  int64_t spare = wk_product_loops_for(dtype)->panel_columns;
  int64_t taps = wk_convolution_taps(c);
  int64_t bytes = 0;
  job.plane_at = wk_reserve(&bytes, dtype, size + spare);
  job.sums_at = wk_reserve(&bytes, dtype, size + spare);
  job.weights_at = wk_reserve(&bytes, dtype, taps);
  job.offsets_at = wk_reserve(&bytes, WK_INT64, taps);
  wk_cpu_run(s, (wk_job){run_planes, &job, c->batch * c->groups,
                         size * c->out_channels * (1 + taps / 8), bytes});
}

/* Chooses how to run a convolution, and puts its input into the form that the loops read. */
#include "cpu/convolution.h"

#include <string.h>

enum { STAGED_PLACES = 256 };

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

static void convolve_windows(wk_scope *s, const wk_convolution_command *command) {
  /* The depthwise loops read any dtype, but whole registers. */
  wk_convolution_command whole = *command;
  wk_dtype dtype = command->in.at.dtype;
  int64_t channels = command->groups * command->in_channels;
  bool reads_registers = wk_cpu_is_depthwise(command);
  int64_t padded =
      wk_round_up(channels, reads_registers ? wk_product_loops_for(dtype)->lane_count : 1);
  bool stages = (command->in.channel != 1 && channels > 1) || padded != channels ||
                (!reads_registers && dtype != wk_compute_dtype(dtype));
  if (stages) whole.in = staged(s, command, padded);
  for (int64_t i = 0; i < wk_convolution_phase_count(&whole) && wk_ok(s); i++) {
    wk_convolution_command phase = wk_convolution_phase(&whole, i);
    wk_cpu_convolve_phase(s, &phase);
  }
  if (stages) wk_buffer_release(whole.in.at.buffer);
}

void wk_cpu_convolution(wk_scope *s, const wk_convolution_command *command) {
  wk_matmul_command matmul;
  if (wk_convolution_as_matmul(command, &matmul))
    wk_cpu_matmul(s, &matmul);
  else if (wk_cpu_suits_planes(command))
    wk_cpu_convolve_planes(s, command);
  else
    convolve_windows(s, command);
}

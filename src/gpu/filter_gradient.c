/* The gradient of a convolution's weight: by the driver's library, or as partial sums of chunks of
 * the places, which a reduce then adds in a fixed order. */
#include "gpu/matmul.h"

#include "gpu/kernels/filter_args.h"

enum { ROW_TEAM = 16, SHORTEST_CHUNK = 256 };

static wk_filter_args args_of(const wk_convolution_command *c) {
  wk_filter_args args = {
      .in = c->in.at.offset,
      .out = c->out.at.offset,
      .in_batch = c->in.batch,
      .in_channel = c->in.channel,
      .out_batch = c->out.batch,
      .out_channel = c->out.channel,
      .weight_group = c->weight.group,
      .weight_out = c->weight.out,
      .weight_in = c->weight.in,
      .groups = c->groups,
      .in_channels = c->in_channels,
      .out_channels = c->out_channels,
      .window = wk_convolution_window(c),
      .weights = c->groups * c->weight.group,
      .places = c->batch * wk_convolution_area(c),
  };
  for (int i = 0; i < WK_AXES; i++) {
    wk_sweep axis = c->axes[i];
    args.axes[i] = (wk_filter_axis){axis.inputs,   axis.outputs,   axis.taps,
                                    axis.stride,   axis.padding,   axis.dilation,
                                    c->in.axes[i], c->out.axes[i], c->weight.axes[i]};
  }
  return args;
}

/* Whether 32 bits hold every coordinate and offset, those in the padding too. */
static bool is_narrow(const wk_convolution_command *c) {
  double reach = (double)(c->batch * c->in.batch);
  for (int i = 0; i < WK_AXES; i++) {
    wk_sweep axis = c->axes[i];
    reach += (double)(axis.padding + axis.outputs * axis.stride + axis.taps * axis.dilation) *
             (double)c->in.axes[i];
  }
  return reach < 1 << 30 &&
         wk_greater(c->batch * c->out.batch, c->groups * c->weight.group) < 1 << 30;
}

static void add_chunks(wk_scope *s, wk_gpu *gpu, wk_operand out, wk_operand partials,
                       int64_t weights, int64_t chunks) {
  wk_reduce_command sum = {
      .loop = {1, 2, {[WK_REDUCE_IN] = partials, [WK_REDUCE_OUT] = out}, {weights}, {{1}, {1}}},
      .length = chunks,
      .step = weights,
      .fold = wk_fold_of(WK_F_add, partials.dtype),
  };
  wk_gpu_reduce(s, gpu, &sum);
}

static void by_chunks(wk_scope *s, wk_gpu *gpu, const wk_convolution_command *c) {
  wk_filter_args args = args_of(c);
  bool is_tiled = c->out_channels >= WK_TILED_FROM_CHANNELS;
  int team = c->channels_last ? 1 : ROW_TEAM;
  wk_variant variant = {&wk_text_filter_direct, .defines = {WK_NUMBER_OF("TEAM", team)},
                        .threads = WK_THREADS};
  int64_t threads = args.weights * team; /* for each chunk */
  if (is_tiled) {
    wk_matmul_command product = {c->groups, args.window, c->out_channels, args.places,
                                 .out.at = c->out.at};
    int tile = 0;
    variant = wk_gpu_tiled_variant(gpu, &product, &tile);
    variant.parts[5] = &wk_text_matmul_grid;
    variant.parts[6] = &wk_text_filter_factors;
    args.down = (u32)wk_ceil_div(args.window, tile);
    args.across = (u32)wk_ceil_div(c->out_channels, tile);
    threads = c->groups * args.down * args.across * variant.threads;
  }
  variant.parts[0] = &wk_text_convolution_places;
  variant.parts[1] = &wk_text_filter_args;
  variant.parts[2] = &wk_text_digits;
  variant.parts[3] = &wk_text_filter_common;
  variant.defines[1] = WK_TAG_OF("INDEX", is_narrow(c) ? WK_INT32 : WK_INT64);
  variant.dtype = c->out.at.dtype;

  int64_t share = wk_ceil_div(args.places, wk_ceil_div(wk_gpu_capacity(gpu), threads));
  args.k =
      wk_round_up(wk_greater(share, SHORTEST_CHUNK), is_tiled ? 1 : c->axes[WK_LAST_AXIS].outputs);
  int64_t chunks = wk_ceil_div(args.places, args.k);
  wk_operand partials =
      wk_gpu_scratch(s, gpu, wk_compute_dtype(c->out.at.dtype), chunks * args.weights);
  wk_gpu_launch(s, gpu, &variant,
                WK_LAUNCH(args, partials.buffer, c->in.at.buffer, c->out.at.buffer, NULL),
                wk_ceil_div(chunks * threads, variant.threads));
  add_chunks(s, gpu, c->weight.at, partials, args.weights, chunks);
  wk_buffer_release(partials.buffer);
}

void wk_gpu_filter_gradient(wk_scope *s, wk_gpu *gpu, const wk_convolution_command *command) {
  int64_t products = command->batch * command->out.batch * wk_convolution_window(command);
  if (products > WK_SMALL_PRODUCTS && gpu->driver->filter_gradient && !gpu->device.is_plain &&
      gpu->driver->filter_gradient(s, gpu->context, command))
    wk_gpu_took_library(gpu, gpu->driver->convolution_library);
  else
    by_chunks(s, gpu, command);
}

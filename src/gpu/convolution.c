/* Chooses among a matrix product, the driver's library, and two portable kernels. */
#include "gpu/matmul.h"

#include "gpu/kernels/convolution_args.h"

#include <stdlib.h>

enum { COLUMNS_EACH = 4, SMALL_WINDOW = 256 };

/* Whether 32 bits hold every coordinate and offset that is read, those in the padding too. */
static bool is_narrow(const wk_convolution_command *c) {
  int64_t reach = c->in.at.offset + c->batch * c->in.batch;
  for (int i = 0; i < WK_AXES; i++) {
    wk_sweep axis = c->axes[i];
    int64_t columns = axis.outputs - 1 + (i == WK_LAST_AXIS ? COLUMNS_EACH : 0);
    reach += (llabs(axis.padding) + columns * axis.stride + axis.taps * llabs(axis.dilation)) *
             c->in.axes[i];
  }
  return wk_greater(reach, c->weight.at.offset + c->groups * c->weight.group) < 1 << 30;
}

static wk_convolution_args args_of(const wk_convolution_command *c) {
  wk_convolution_args args = {
      .in_channels = c->in_channels,
      .out_channels = c->out_channels,
      .k = wk_convolution_window(c),
      .in_channel = c->in.channel,
      .out_channel = c->out.channel,
      .weight_group = c->weight.group,
      .weight_out = c->weight.out,
      .weight_in = c->weight.in,
      .channels_last = c->channels_last,
      .adds = c->bias.buffer != NULL,
  };
  for (int i = 0; i < WK_AXES; i++) {
    wk_sweep axis = c->axes[i];
    args.axes[i] =
        (wk_sweep_args){axis.inputs, axis.taps, axis.dilation, c->in.axes[i], c->weight.axes[i]};
  }
  return args;
}

static void launch(wk_scope *s, wk_gpu *gpu, const wk_convolution_command *c, wk_variant variant,
                   wk_convolution_args args, const wk_loop *loop, int per_group, int64_t repeats) {
  variant.parts[0] = &wk_text_convolution_places;
  variant.parts[1] = &wk_text_convolution_args;
  variant.defines[1] = WK_TAG_OF("INDEX", is_narrow(c) ? WK_INT32 : WK_INT64);
  variant.dtype = c->out.at.dtype;
  wk_gpu_launch_loop(
      s, gpu, &variant,
      WK_LAUNCH(args, c->out.at.buffer, c->in.at.buffer, c->weight.at.buffer, c->bias.buffer), loop,
      per_group, repeats);
}

/* An implicit product: a row for each place, and a column for each output channel. */
static void by_tiles(wk_scope *s, wk_gpu *gpu, const wk_convolution_command *c) {
  wk_loop loop;
  wk_convolution_places(c, &loop);
  wk_matmul_command product = {c->groups, wk_loop_numel(&loop), c->out_channels,
                               wk_convolution_window(c), .out.at = c->out.at};
  int tile = 0;
  wk_variant variant = wk_gpu_tiled_variant(gpu, &product, &tile);
  variant.parts[2] = &wk_text_digits;
  variant.parts[5] = &wk_text_convolution_factors;
  wk_convolution_args args = args_of(c);
  args.across = (u32)wk_ceil_div(c->out_channels, tile);
  args.groups = (u32)c->groups;
  launch(s, gpu, c, variant, args, &loop, tile, args.across * c->groups);
}

static void add_channels(wk_loop *loop, const wk_convolution_command *c) {
  int within = loop->rank++;
  loop->sizes[within] = c->out_channels;
  loop->strides[WK_PLACE_OUT][within] = c->out.channel;
  loop->strides[WK_PLACE_WEIGHT][within] = c->weight.out;
  loop->strides[WK_PLACE_BIAS][within] = 1;
  int group = loop->rank++;
  loop->sizes[group] = c->groups;
  loop->strides[WK_PLACE_OUT][group] = c->out_channels * c->out.channel;
  loop->strides[WK_PLACE_IN][group] = c->in_channels * c->in.channel;
  loop->strides[WK_PLACE_WEIGHT][group] = c->weight.group;
  loop->strides[WK_PLACE_BIAS][group] = c->out_channels;
}

/* The dimensions that have several steps, in the order in which the output lies. */
static wk_loop in_memory_order(const wk_loop *loop, bool channels_last) {
  static const int orders[][WK_LOOP_RANK] = {{0, 1, 2, 4, 5, 3}, {4, 5, 0, 1, 2, 3}};
  wk_loop ordered = *loop;
  ordered.rank = 0;
  for (int place = 0; place < WK_LOOP_RANK; place++) {
    int d = orders[channels_last][place];
    if (loop->sizes[d] == 1 && d != 0) continue;
    for (int i = 0; i < loop->count; i++)
      ordered.strides[i][ordered.rank] = loop->strides[i][d];
    ordered.sizes[ordered.rank++] = loop->sizes[d];
  }
  return ordered;
}

static void by_threads(wk_scope *s, wk_gpu *gpu, const wk_convolution_command *c) {
  wk_sweep width = c->axes[WK_LAST_AXIS];
  wk_loop loop;
  wk_convolution_places(c, &loop);
  add_channels(&loop, c);
  loop.sizes[0] = wk_ceil_div(width.outputs, COLUMNS_EACH);

  wk_convolution_args args = args_of(c);
  args.corner_step = loop.sizes[0] * width.stride;
  args.out_step = loop.sizes[0] * c->out.axes[WK_LAST_AXIS];
  args.last_corner = (width.outputs - 1) * width.stride - width.padding;
  wk_variant variant = {&wk_text_convolution_direct,
                        .defines = {WK_NUMBER_OF("EACH", COLUMNS_EACH)}, .threads = WK_THREADS};
  loop = in_memory_order(&loop, c->channels_last);
  launch(s, gpu, c, variant, args, &loop, WK_THREADS, 1);
}

static void add_bias(wk_scope *s, wk_gpu *gpu, const wk_convolution_command *c) {
  uint8_t dtype = (uint8_t)c->bias.dtype;
  int64_t channels = c->groups * c->out_channels;
  int64_t inner = c->out.channel;
  int64_t outer = c->batch * c->out.batch / channels / inner;
  wk_map_command add = {
      .loop = {3,
               3,
               {c->out.at, c->out.at, c->bias},
               {inner, channels, outer},
               {{1, inner, inner * channels}, {1, inner, inner * channels}, {0, 1, 0}}},
      .expression = {2,
                     1,
                     WK_MAX_INPUTS,
                     {{WK_SOURCE_MEMORY, dtype}, {WK_SOURCE_MEMORY, dtype}},
                     {{WK_F_add, dtype, {0, 1}}}},
  };
  if (inner == 1)
    add.loop = (wk_loop){2,
                         3,
                         {c->out.at, c->out.at, c->bias},
                         {channels, outer},
                         {{1, channels}, {1, channels}, {1, 0}}};
  wk_gpu_map(s, gpu, &add);
}

static bool suits_library(const wk_gpu *gpu, const wk_convolution_command *c) {
  int64_t outputs = c->batch * c->out.batch;
  bool is_small = wk_convolution_window(c) <= SMALL_WINDOW &&
                  outputs * wk_convolution_window(c) <= WK_SMALL_PRODUCTS;
  /* cuDNN's depthwise kernels work on patches of an image, and take twice as long on lines. */
  bool is_depthwise_line = c->in_channels == 1 && c->groups > 1 && !c->channels_last &&
                           wk_convolution_area(c) == c->axes[WK_LAST_AXIS].outputs;
  return gpu->driver->convolution && !gpu->device.is_plain && !is_small && !is_depthwise_line;
}

void wk_gpu_convolution(wk_scope *s, wk_gpu *gpu, const wk_convolution_command *command) {
  wk_matmul_command matmul;
  bool is_product = wk_convolution_as_matmul(command, &matmul);
  bool has_library = suits_library(gpu, command);
  if (is_product && (matmul.addend.column == 1 || !has_library)) {
    wk_gpu_matmul(s, gpu, &matmul);
    return;
  }
  if (has_library && gpu->driver->convolution(s, gpu->context, command)) {
    wk_gpu_took_library(gpu, gpu->driver->convolution_library);
    if (command->bias.buffer) add_bias(s, gpu, command);
    return;
  }
  for (int64_t i = 0; i < wk_convolution_phase_count(command) && wk_ok(s); i++) {
    wk_convolution_command phase = wk_convolution_phase(command, i);
    (phase.out_channels >= WK_TILED_FROM_CHANNELS ? by_tiles : by_threads)(s, gpu, &phase);
  }
}

/* Few rows times weights. */
#include "core/half.h"
#include "gpu/matmul.h"

/* A thread holds LOADS packs of weights. Small groups spread a small matrix more widely, but
 * quantized weights are read quicker by full ones. */
enum { LOADS = 8, SMALLEST_TEAM = 32, SMALLEST_GROUP = 128, BLOCK_ROWS = 4 };
_Static_assert(WK_HALF_UNIT % (LOADS / 2) == 0, "a team stays within one head");
enum { MOST_INPUTS = 64 }; /* that a thread has registers for */

typedef struct plan {
  int packs, team, threads, rows;
  int columns; /* of one projection, that a group takes */
} plan;

static int bits_of(wk_encoding encoding) {
  return encoding == WK_INT4_WEIGHTS ? 4 : encoding == WK_INT8_WEIGHTS ? 8 : 0;
}

static bool has_sides(const wk_linear_command *linear) {
  return wk_linear_is_paired(linear) || linear->heads.half;
}

/* The fewer packs a thread takes from a column, the more columns share its work on the inputs. But
 * each column's sums must be gathered, and a team should hold whole columns at once. */
static plan plan_for(const wk_linear_command *linear) {
  int bits = bits_of(linear->encoding);
  int64_t span = bits ? 128 / bits : 16 / wk_width(linear->in.dtype);
  int64_t needed = linear->k / span;
  int sides = has_sides(linear) ? 2 : 1;
  plan p = {.rows = linear->m == 1 ? 1 : BLOCK_ROWS};
  int64_t most = wk_lesser(LOADS / sides, wk_greater(MOST_INPUTS / span / p.rows, 1));
  int64_t packs = wk_greater(wk_ceil_power(wk_ceil_div(needed, WK_THREADS)), bits ? 1 : 2);
  p.packs = (int)wk_lesser(packs, most);
  p.team = (int)wk_lesser(wk_greater(wk_ceil_power(wk_ceil_div(needed, p.packs)), SMALLEST_TEAM),
                          WK_THREADS);
  p.threads = (int)wk_greater(p.team, bits ? WK_THREADS : SMALLEST_GROUP);
  p.columns = p.threads / p.team * (LOADS / p.packs) / (wk_linear_is_paired(linear) ? 2 : 1);
  return p;
}

static int64_t offset_bytes(wk_operand operand) {
  return operand.offset * wk_width(operand.dtype);
}

/* Fills in the projections and their buffers, and gives the number of blocks of columns. */
static int64_t add_projections(const wk_linear_command *linear, int columns, wk_linear_args *args,
                               wk_launch *launch) {
  int64_t blocks = 0;
  for (int i = 0; i < WK_MAX_JOINED; i++) {
    wk_projection each = i < linear->count ? linear->projections[i] : (wk_projection){0};
    args->projections[i] = (wk_projection_args){
        .values = offset_bytes(each.values),
        .scales = offset_bytes(each.scales),
        .bias = wk_gpu_offset(each.bias),
        .out = wk_gpu_matrix_args(each.out),
        .index_stride = each.index_stride,
        .n = (u32)each.n,
        .first_block = (u32)blocks,
        .ends = !each.skips_epilogue,
    };
    if (i == 0 || !wk_linear_is_paired(linear)) blocks += wk_ceil_div(each.n, columns);
    const wk_operand operands[] = {each.out.at, each.values, each.scales, each.bias};
    for (int j = 0; j < WK_COUNT(operands); j++)
      launch->buffers[launch->buffer_count++] = operands[j].buffer;
  }
  return blocks;
}

static void by_teams(wk_scope *s, wk_gpu *gpu, const wk_linear_command *linear) {
  const struct wk_prologue *norm = &linear->prologue;
  const wk_head_form *heads = &linear->heads;
  plan p = plan_for(linear);
  wk_variant variant = {
      &wk_text_linear,
      {[2] = &wk_text_words, &wk_text_linear_dots, &wk_text_linear_shares},
      {WK_NUMBER_OF("BITS", bits_of(linear->encoding)), WK_NUMBER_OF("PACKS", p.packs),
       WK_NUMBER_OF("TEAM", p.team), WK_NUMBER_OF("ROWS", p.rows),
       WK_NUMBER_OF("PAIRED", has_sides(linear)), WK_NUMBER_OF("HEADS", heads->half > 0),
       WK_NUMBER_OF("NORM", norm->is_present + norm->centers),
       WK_NUMBER_OF("ROUNDS", wk_width(linear->in.dtype) == 2),
       WK_TAG_OF("P", norm->is_present ? norm->parameter_dtype : linear->in.dtype)},
      .dtype = linear->in.dtype,
      .threads = p.threads};
  wk_linear_args args = {.in = linear->in.offset,
                         .norm_weight = wk_gpu_offset(norm->weight),
                         .norm_bias = wk_gpu_offset(norm->bias),
                         .index = wk_gpu_offset(heads->index),
                         .least = heads->least,
                         .size = heads->size,
                         .op = (uintptr_t)heads->op,
                         .status = (i32)heads->fault,
                         .half_width = (u32)heads->half,
                         .m = (u32)linear->m,
                         .k = (u32)linear->k,
                         .down = (u32)wk_ceil_div(linear->m, p.rows),
                         .is_fixed = linear->is_fixed,
                         .epsilon = f32_of_bits((u32)norm->epsilon.low),
                         .exponent = bits_of_f32(16)};
  wk_launch launch = {.args = &args, .args_bytes = sizeof args};
  int64_t blocks = add_projections(linear, p.columns, &args, &launch);
  const wk_buffer *shared[] = {linear->in.buffer, norm->weight.buffer, norm->bias.buffer,
                               heads->index.buffer, &gpu->fault};
  for (int i = 0; i < WK_COUNT(shared); i++)
    launch.buffers[launch.buffer_count++] = shared[i];
  if (heads->index.buffer) gpu->may_have_faulted = true;
  wk_gpu_add_epilogue(&linear->epilogue, &variant, &launch, &args.epilogue);
  wk_gpu_launch(s, gpu, &variant, launch, blocks * args.down);
}

static void by_slabs(wk_scope *s, wk_gpu *gpu, const wk_linear_command *linear) {
  for (int64_t first = 0; first < linear->projections[0].n; first += linear->slab_columns) {
    wk_flat_command decoding;
    wk_matmul_command product;
    wk_linear_slab(linear, first, &decoding, &product);
    wk_gpu_flat(s, gpu, &decoding);
    wk_gpu_matmul(s, gpu, &product);
  }
}

void wk_gpu_linear(wk_scope *s, wk_gpu *gpu, const wk_linear_command *command) {
  (command->slab.buffer ? by_slabs : by_teams)(s, gpu, command);
}

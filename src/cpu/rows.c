/* Softmax and normalization. */
#include "cpu/cpu.h"
#include "cpu/row_loops.h"

static const wk_row_loops_of *loops_for(const wk_rows *rows) {
  return WK_LOOPS(wk_row_loops)->of[rows->in.dtype];
}

static int64_t compute_width(const wk_rows *rows) {
  return wk_width(wk_compute_dtype(rows->in.dtype));
}

static void run_softmax(const void *context, int64_t begin, int64_t end, char *scratch) {
  const wk_softmax_command *softmax = context;
  const wk_rows *rows = &softmax->rows;
  for (int64_t at = begin * rows->length; at < end * rows->length; at += rows->length)
    loops_for(rows)->softmax(wk_address(rows->out, at), wk_address(rows->in, at), rows->length,
                             softmax->form, scratch);
}

void wk_cpu_softmax(wk_scope *s, const wk_softmax_command *command) {
  const wk_rows *rows = &command->rows;
  wk_cpu_run(s, (wk_job){run_softmax, command, rows->count, 4 * rows->length,
                         rows->length * compute_width(rows)});
}

/* A norm's parameters as arrays of the compute type, side by side in work space. */
enum { WEIGHT, BIAS, MEAN, VARIANCE, PARAMETER_COUNT };

static int64_t channels_of(const wk_norm_command *norm) {
  return norm->rows.length / norm->run;
}

static int64_t parameter_bytes(const wk_norm_command *norm) {
  return wk_round_up(channels_of(norm) * compute_width(&norm->rows), 64);
}

/* An absent one changes nothing, not even the sign of a zero. */
static char *read_parameter(const wk_norm_command *norm, int which, char *scratch) {
  const wk_operand parameters[] = {norm->weight, norm->bias, norm->mean, norm->spread};
  wk_operand parameter = parameters[which];
  wk_dtype compute = wk_compute_dtype(norm->rows.in.dtype);
  wk_bits neutral = wk_bits_of(wk_scalar_float(which == WEIGHT ? 1 : -0.0), compute);
  char *to = scratch + which * parameter_bytes(norm);
  if (parameter.buffer)
    wk_cpu_read(to, compute, wk_address(parameter, 0), parameter.dtype, 1, channels_of(norm));
  else
    wk_cpu_read(to, compute, (const char *)&neutral, compute, 0, channels_of(norm));
  return to;
}

static void run_norm(const void *context, int64_t begin, int64_t end, char *scratch) {
  const wk_norm_command *norm = context;
  const wk_rows *rows = &norm->rows;
  wk_norm_row each = {read_parameter(norm, WEIGHT, scratch), read_parameter(norm, BIAS, scratch),
                      norm->form == WK_NORM_LAYER, norm->epsilon};
  const wk_stored_loops *statistics = wk_cpu_simd->stored[wk_compute_dtype(rows->in.dtype)];
  for (int64_t row = begin; row < end; row++) {
    int64_t at = row * rows->length;
    loops_for(rows)->norm(wk_address(rows->out, at), wk_address(rows->in, at), rows->length, &each);
    if (norm->mean.buffer) statistics->store(wk_address(norm->mean, row), 1, &each.mean, 1);
    if (norm->spread.buffer) statistics->store(wk_address(norm->spread, row), 1, &each.scale, 1);
  }
}

/* An item is one channel's run in one row. */
static void run_channels(const void *context, int64_t begin, int64_t end, char *scratch) {
  const wk_norm_command *norm = context;
  const wk_rows *rows = &norm->rows;
  wk_dtype compute = wk_compute_dtype(rows->in.dtype);
  int64_t channels = channels_of(norm);
  const char *mean = read_parameter(norm, MEAN, scratch);
  const char *bias = read_parameter(norm, BIAS, scratch);
  char *scale = read_parameter(norm, VARIANCE, scratch);
  wk_cpu_combine_scalar(WK_F_add, compute, scale, norm->epsilon, channels);
  wk_cpu_combine(WK_F_rsqrt, compute, scale, scale, scale, channels);
  wk_cpu_combine(WK_F_mul, compute, scale, scale, read_parameter(norm, WEIGHT, scratch), channels);
  loops_for(rows)->affine(wk_address(rows->out, 0), wk_address(rows->in, 0), begin, end,
                          &(wk_affine){channels, norm->run, mean, scale, bias});
}

void wk_cpu_norm(wk_scope *s, const wk_norm_command *command) {
  const wk_rows *rows = &command->rows;
  int64_t each_bytes = parameter_bytes(command);
  if (command->form == WK_NORM_CHANNELS)
    wk_cpu_run(s, (wk_job){run_channels, command, rows->count * channels_of(command), command->run,
                           PARAMETER_COUNT * each_bytes});
  else
    wk_cpu_run(s, (wk_job){run_norm, command, rows->count, 2 * rows->length, 2 * each_bytes});
}

static void run_gradient(const void *context, int64_t begin, int64_t end, char *scratch) {
  const wk_row_gradient_command *c = context;
  const wk_rows *rows = &c->rows;
  wk_gradient_row each = {c->form};
  if (c->form == WK_OF_NORM)
    each.weight =
        read_parameter(&(wk_norm_command){*rows, .run = 1, .weight = c->weight}, WEIGHT, scratch);
  for (int64_t row = begin; row < end; row++) {
    int64_t at = row * rows->length;
    each.values = wk_address(c->values, at);
    if (c->mean.buffer) each.mean = wk_address(c->mean, row);
    if (c->scale.buffer) each.scale = wk_address(c->scale, row);
    loops_for(rows)->gradient(wk_address(rows->out, at), wk_address(rows->in, at), rows->length,
                              &each);
  }
}

void wk_cpu_row_gradient(wk_scope *s, const wk_row_gradient_command *command) {
  const wk_rows *rows = &command->rows;
  int64_t weight_bytes = command->form == WK_OF_NORM ? rows->length * compute_width(rows) : 0;
  wk_cpu_run(s, (wk_job){run_gradient, command, rows->count, 4 * rows->length, weight_bytes});
}

/* Folds and selections. A run that is too long for one team is cut into chunks, and the chunks'
 * results are a second, shorter reduction. */
#include "gpu/gpu.h"

#include "gpu/kernels/reduce_args.h"

/* A thread's share of a chunk. Up to UNCUT_STEPS are not worth a second launch, and more than the
 * most lose accuracy in sums. */
enum { UNCUT_STEPS = 32, FEWEST_STEPS = 8, MOST_STEPS = 1024 };
enum { SMALL_TEAM = 32, ACROSS_TEAM = 8 };

typedef struct plan {
  int team, width;
  int64_t chunk, chunk_count;
  bool packs_across; /* a pack has an element of each of `width` runs */
} plan;

static bool can_pack_across(const wk_reduce_command *reduce, int width) {
  const wk_loop *loop = &reduce->loop;
  return wk_is_float(loop->operands[WK_REDUCE_IN].dtype) && reduce->length > UNCUT_STEPS &&
         wk_loop_packs(loop, WK_REDUCE_IN, width) && (loop->sizes[0] | reduce->step) % width == 0;
}

static plan plan_for(const wk_gpu *gpu, const wk_reduce_command *reduce, bool may_pack) {
  const wk_loop *loop = &reduce->loop;
  plan p = {1, 1, 0, 0};
  /* Neighbouring threads should read neighbouring memory: along a run, or across runs. */
  bool across = loop->sizes[0] >= 32 && loop->strides[WK_REDUCE_IN][0] < reduce->step;
  /* A small team needs no barrier, so it is better whenever there are runs enough. */
  bool are_many = wk_loop_numel(loop) * SMALL_TEAM >= wk_gpu_capacity(gpu) / 2;
  if (!across && reduce->length > 16)
    p.team = reduce->length < 1024 || are_many ? SMALL_TEAM : WK_THREADS;

  int width = may_pack ? wk_pack_width(loop->operands[WK_REDUCE_IN].dtype, WK_NO_DIMS) : 1;
  if (p.team > 1 && reduce->step == 1) p.width = width;
  if (across && width > 1 && can_pack_across(reduce, width))
    p = (plan){ACROSS_TEAM, width, .packs_across = true};
  int64_t sweep = (int64_t)p.team * (p.packs_across ? 1 : p.width);
  int64_t teams = wk_loop_numel(loop) / (p.packs_across ? p.width : 1);
  int64_t wanted = wk_ceil_div(wk_gpu_capacity(gpu), teams * p.team);
  int64_t steps = wk_ceil_div(reduce->length, sweep * wanted);
  int64_t fewest = reduce->length > sweep * UNCUT_STEPS ? FEWEST_STEPS : UNCUT_STEPS;
  p.chunk = sweep * wk_lesser(wk_greater(steps, fewest), MOST_STEPS);
  p.chunk_count = wk_ceil_div(reduce->length, p.chunk);
  return p;
}

wk_define wk_measure_define(wk_measure measure, wk_dtype dtype) {
  if (measure == WK_MEASURE_VALUE) return (wk_define){"MEASURE", "a", 0};
  return WK_FORMULA_OF("MEASURE", wk_measure_formula(measure), dtype);
}

static void launch_terms(wk_scope *s, wk_gpu *gpu, const wk_reduce_command *reduce, plan p,
                         wk_variant variant, wk_reduce_args runs) {
  const wk_run_terms *terms = &reduce->terms;
  variant.kernel = &wk_text_reduce_terms;
  variant.defines[7] = WK_NUMBER_OF("TERMS", terms->expression.input_count);
  variant.expression = terms->expression;
  variant.first_slot = 2;
  wk_reduce_terms_args args = {runs};
  wk_launch launch = WK_LAUNCH(args, reduce->loop.operands[WK_REDUCE_OUT].buffer);
  for (int i = 0; i < terms->expression.input_count; i++) {
    const wk_buffer *buffer = reduce->loop.operands[WK_REDUCE_TERMS + i].buffer;
    args.constants[i] = terms->constants[i];
    args.steps[i] = terms->steps[i];
    if (buffer) launch.buffers[launch.buffer_count++] = buffer;
  }
  wk_gpu_launch_loop(s, gpu, &variant, launch, &reduce->loop, WK_THREADS / p.team, p.chunk_count);
}

static void launch(wk_scope *s, wk_gpu *gpu, const wk_reduce_command *reduce, plan p, bool selects,
                   const wk_buffer *carried) {
  const wk_operand *operands = reduce->loop.operands;
  wk_operand in = operands[WK_REDUCE_IN];
  wk_operand out = operands[WK_REDUCE_OUT];
  wk_fold fold = reduce->fold;
  wk_reduce_args args = {.identity = fold.identity,
                         .length = reduce->length,
                         .step = reduce->step,
                         .chunk = p.chunk,
                         .divisor = reduce->divisor,
                         .takes_root = reduce->takes_root};
  wk_variant variant = {&wk_text_reduce,
                        {&wk_text_reduce_args, &wk_text_chunks},
                        {WK_NUMBER_OF("TEAM", p.team)},
                        .dtype = fold.dtype,
                        .threads = WK_THREADS};
  bool is_centered = reduce->measure == WK_MEASURE_DEVIATION;
  wk_launch launch = WK_LAUNCH(args, in.buffer, out.buffer,
                               is_centered ? operands[WK_REDUCE_CENTERS].buffer : NULL);
  if (selects) {
    variant.kernel = &wk_text_select;
    variant.dtype = in.dtype;
    variant.defines[1] = WK_FORMULA_OF("BETTER", fold.formula, fold.dtype);
    variant.defines[2] = WK_NUMBER_OF("CARRIED", carried != NULL);
    launch = WK_LAUNCH(args, in.buffer, out.buffer, operands[WK_REDUCE_PLACES].buffer, carried);
  } else {
    variant.parts[2] = &wk_text_reduce_common;
    variant.defines[1] = WK_FORMULA_OF("COMBINE", fold.formula, fold.dtype);
    variant.defines[2] = WK_NUMBER_OF("WIDTH", p.width);
    variant.defines[3] = WK_TAG_OF("IN", in.dtype);
    variant.defines[4] = WK_TAG_OF("OUT", out.dtype);
    variant.defines[5] = wk_measure_define(reduce->measure, fold.dtype);
    variant.defines[6] = WK_NUMBER_OF("CENTERED", is_centered);
  }
  if (wk_reduces_terms(reduce)) {
    launch_terms(s, gpu, reduce, p, variant, args);
    return;
  }
  wk_loop loop = reduce->loop;
  if (p.packs_across) {
    variant.kernel = &wk_text_reduce_across;
    wk_loop_pack(&loop, p.width);
  }
  wk_gpu_launch_loop(s, gpu, &variant, launch, &loop, WK_THREADS / p.team, p.chunk_count);
}

static void run(wk_scope *s, wk_gpu *gpu, const wk_reduce_command *reduce, bool selects,
                const wk_buffer *carried) {
  plan p = plan_for(gpu, reduce, !selects && !wk_reduces_terms(reduce));
  if (p.chunk_count == 1) {
    launch(s, gpu, reduce, p, selects, carried);
    return;
  }
  int64_t count = wk_loop_numel(&reduce->loop) * p.chunk_count;
  wk_dtype dtype = selects ? reduce->loop.operands[WK_REDUCE_IN].dtype : reduce->fold.dtype;
  wk_operand values = wk_gpu_scratch(s, gpu, dtype, count);
  wk_operand places = wk_gpu_scratch(s, gpu, WK_INT64, selects ? count : 0);

  wk_reduce_command stage = *reduce;
  stage.divisor = 0;
  stage.takes_root = false;
  wk_loop_set_dense(&stage.loop, WK_REDUCE_OUT, values, p.chunk_count);
  if (selects) wk_loop_set_dense(&stage.loop, WK_REDUCE_PLACES, places, p.chunk_count);
  launch(s, gpu, &stage, p, selects, carried);

  stage = wk_reduce_of_partials(reduce, values, p.chunk_count);
  run(s, gpu, &stage, selects, places.buffer);
  wk_buffer_release(values.buffer);
  wk_buffer_release(places.buffer);
}

void wk_gpu_reduce(wk_scope *s, wk_gpu *gpu, const wk_reduce_command *command) {
  run(s, gpu, command, false, NULL);
}

void wk_gpu_select(wk_scope *s, wk_gpu *gpu, const wk_reduce_command *command) {
  run(s, gpu, command, true, NULL);
}

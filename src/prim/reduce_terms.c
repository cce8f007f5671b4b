/* Reductions of an expression, which is computed as it is folded. */
#include "prim/prim.h"

#include <assert.h>

enum { SHORTEST_RUN = 16 }; /* that is worth taking for lying along the grain */

/* The loop of a reduce with terms over the dimensions in `dims`. */
static void loop_over(wk_loop *loop, wk_tensor *out, const wk_terms *terms, wk_tensor *guide,
                      unsigned dims) {
  wk_shape shape = wk_shape_of(guide);
  for (int d = 0; d < shape.rank; d++)
    if (!(dims >> d & 1)) shape.sizes[d] = 1;
  wk_tensor *operands[WK_MAX_OPERANDS] = {guide, out, out};
  for (int i = 0; i < terms->expression.input_count; i++)
    operands[WK_REDUCE_TERMS + i] = terms->inputs[i];
  wk_loop_init(loop, wk_shape_dims(&shape),
               (wk_tensors){operands, WK_REDUCE_TERMS + terms->expression.input_count});
  loop->operands[WK_REDUCE_IN] = (wk_operand){.dtype = out->dtype};
  loop->operands[WK_REDUCE_CENTERS] = (wk_operand){0};
}

static int best_run(const wk_loop *runs) {
  int best = 0;
  for (int d = 1; d < runs->rank && runs->sizes[0] < SHORTEST_RUN; d++)
    if (runs->sizes[d] > runs->sizes[best]) best = d;
  return best;
}

/* The runs other than the reduce's own become its outer dimensions, and are folded afterwards. */
static void submit_in_stages(wk_scope *s, wk_device *device, wk_command *command,
                             const wk_loop *runs, int run) {
  wk_command rest = *command;
  wk_loop *loop = &command->reduce.loop;
  for (int d = 0; d < runs->rank; d++) {
    if (d == run) continue;
    for (int i = 0; i < loop->count; i++)
      loop->strides[i][loop->rank] = runs->strides[i][d];
    loop->sizes[loop->rank++] = runs->sizes[d];
  }
  wk_tensor *partials = wk_new(s, device, rest.reduce.fold.dtype, WK_DIMS(wk_loop_numel(loop)));
  wk_loop_set_dense(loop, WK_REDUCE_OUT, wk_operand_of(partials), 1);
  wk_submit(s, device, command);

  rest.reduce.loop.count = WK_REDUCE_CENTERS;
  rest.reduce.step = wk_loop_numel(&rest.reduce.loop);
  rest.reduce.length = wk_loop_numel(loop) / rest.reduce.step;
  wk_loop_set_dense(&rest.reduce.loop, WK_REDUCE_IN, wk_operand_of(partials), 1);
  wk_submit(s, device, &rest);
}

void wk_prim_reduce_terms(wk_scope *s, wk_tensor *out, const wk_terms *terms, int result,
                          wk_tensor *guide, unsigned dims, wk_fold fold) {
  if (!wk_ok(s)) return;
  assert(terms->expression.input_count <= WK_MAX_TERMS);
  if (wk_numel(guide) == 0 || terms->expression.node_count == 0) {
    wk_prim_reduce(s, out, wk_numel(guide) ? terms->inputs[result] : guide, dims, fold, false);
    return;
  }
  wk_loop runs;
  loop_over(&runs, out, terms, guide, dims);
  int run = best_run(&runs);
  wk_command command = {WK_PRIM_reduce, .reduce = {.length = runs.sizes[run],
                                                   .step = runs.strides[WK_REDUCE_IN][run],
                                                   .fold = fold,
                                                   .terms = {terms->expression}}};
  wk_run_terms *folded = &command.reduce.terms;
  folded->expression.result = (uint8_t)result;
  for (int i = 0; i < terms->expression.input_count; i++) {
    folded->constants[i] = terms->constants[i];
    folded->steps[i] = runs.strides[WK_REDUCE_TERMS + i][run];
  }
  loop_over(&command.reduce.loop, out, terms, guide, ~dims);
  if (runs.rank == 1)
    wk_submit(s, out->device, &command);
  else
    submit_in_stages(s, out->device, &command, &runs, run);
}

#include "prim/access.h"

#include <assert.h>

static void add(wk_accesses *list, wk_operand *operand, bool writes) {
  assert(list->count < WK_MAX_ACCESSES);
  if (operand->buffer) list->each[list->count++] = (wk_access){operand, writes};
}

static void add_read(wk_accesses *list, wk_operand *operand) {
  add(list, operand, false);
}

static void add_written(wk_accesses *list, wk_operand *operand) {
  add(list, operand, true);
}

/* `written` has a bit for each operand. */
static void add_loop(wk_accesses *list, wk_loop *loop, unsigned written) {
  for (int i = 0; i < loop->count; i++)
    add(list, &loop->operands[i], written >> i & 1);
}

static void add_rows(wk_accesses *list, wk_rows *rows) {
  add_written(list, &rows->out);
  add_read(list, &rows->in);
}

static void list_map(wk_accesses *list, wk_map_command *map) {
  add_loop(list, &map->loop, 1);
}

static void list_reduce(wk_accesses *list, wk_reduce_command *reduce) {
  add_loop(list, &reduce->loop, 1U << WK_REDUCE_OUT);
}

static void list_select(wk_accesses *list, wk_reduce_command *select) {
  add_loop(list, &select->loop, 1U << WK_REDUCE_OUT | 1U << WK_REDUCE_PLACES);
}

static void list_scan(wk_accesses *list, wk_scan_command *scan) {
  add_rows(list, &scan->rows);
}

static void list_sort(wk_accesses *list, wk_sort_command *sort) {
  add_rows(list, &sort->rows);
  add_written(list, &sort->places);
}

static void list_softmax(wk_accesses *list, wk_softmax_command *softmax) {
  add_rows(list, &softmax->rows);
}

static void list_norm(wk_accesses *list, wk_norm_command *norm) {
  add_rows(list, &norm->rows);
  add_read(list, &norm->weight);
  add_read(list, &norm->bias);
  add(list, &norm->mean, norm->form != WK_NORM_CHANNELS);
  add(list, &norm->spread, norm->form != WK_NORM_CHANNELS);
}

static void list_row_gradient(wk_accesses *list, wk_row_gradient_command *gradient) {
  add_rows(list, &gradient->rows);
  add_read(list, &gradient->values);
  add_read(list, &gradient->weight);
  add_read(list, &gradient->mean);
  add_read(list, &gradient->scale);
}

static void list_index(wk_accesses *list, wk_index_command *index) {
  bool fills_dense = index->form == WK_GATHER || index->form == WK_LOCATE;
  unsigned written = 1U << (fills_dense ? WK_INDEX_DENSE : WK_INDEX_TABLE);
  add_loop(list, &index->loop, index->form == WK_CHECK ? 0 : written);
}

static void add_epilogue(wk_accesses *list, wk_epilogue *epilogue) {
  for (int i = 0; i < epilogue->expression.input_count; i++)
    add_read(list, &epilogue->inputs[i].at);
}

static void list_matmul(wk_accesses *list, wk_matmul_command *matmul) {
  add_written(list, &matmul->out.at);
  add_read(list, &matmul->a.at);
  add_read(list, &matmul->b.at);
  add_read(list, &matmul->addend.at);
  add_epilogue(list, &matmul->epilogue);
}

static void list_linear(wk_accesses *list, wk_linear_command *linear) {
  for (wk_projection *p = linear->projections; p < linear->projections + linear->count; p++) {
    add_written(list, &p->out.at);
    add_read(list, &p->values);
    add_read(list, &p->scales);
    add_read(list, &p->bias);
  }
  add_read(list, &linear->in);
  add_read(list, &linear->prologue.weight);
  add_read(list, &linear->prologue.bias);
  add_read(list, &linear->heads.index);
  add_written(list, &linear->slab);
  add_epilogue(list, &linear->epilogue);
}

static void list_convolution(wk_accesses *list, wk_convolution_command *convolution) {
  add_written(list, &convolution->out.at);
  add_read(list, &convolution->in.at);
  add_read(list, &convolution->weight.at);
  add_read(list, &convolution->bias);
}

static void list_filter_gradient(wk_accesses *list, wk_convolution_command *convolution) {
  add_written(list, &convolution->weight.at);
  add_read(list, &convolution->in.at);
  add_read(list, &convolution->out.at);
}

static void add_attention(wk_accesses *list, wk_attention_command *attention, bool runs) {
  add(list, &attention->out.at, runs);
  add(list, &attention->statistics, runs);
  add_read(list, &attention->q.at);
  add_read(list, &attention->k.at);
  add_read(list, &attention->v.at);
  add_read(list, &attention->mask.at);
  add_read(list, &attention->used);
  add_read(list, &attention->seed);
}

static void list_attention(wk_accesses *list, wk_attention_command *attention) {
  add_attention(list, attention, true);
}

static void list_attention_gradient(wk_accesses *list, wk_attention_gradient_command *gradient) {
  add_written(list, &gradient->of_q.at);
  add_written(list, &gradient->of_k.at);
  add_written(list, &gradient->of_v.at);
  add_read(list, &gradient->of_out.at);
  add_attention(list, &gradient->forward, false);
}

static void list_flat(wk_accesses *list, wk_flat_command *flat) {
  for (int i = 0; i < WK_FLAT_OPERANDS; i++)
    add(list, &flat->operands[i], wk_flat_written(flat->kernel) >> i & 1);
}

wk_accesses wk_accesses_of(wk_command *command) {
  wk_accesses list;
  list.count = 0;
#define LIST(name, type)                                                                           \
  if (command->primitive == WK_PRIM_##name) list_##name(&list, &command->name);
  WK_PRIMITIVES(LIST)
  return list;
}

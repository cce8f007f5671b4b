#include "program/summary.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void say(wk_summary *out, const char *format, ...) WK_PRINTF(2, 3);
static void say(wk_summary *out, const char *format, ...) {
  size_t used = strlen(out->text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(out->text + used, sizeof out->text - used, format, arguments);
  va_end(arguments);
}

static void say_sizes(wk_summary *out, wk_operand operand, wk_dims sizes) {
  say(out, "%s %s", wk_dtype_name(operand.dtype), wk_show(sizes).text);
}

static void moves(wk_summary *out, wk_operand operand, int64_t count) {
  if (operand.buffer) out->moved_bytes += count * wk_width(operand.dtype);
}

static void sum_up_loop(wk_summary *out, const wk_loop *loop) {
  int64_t sizes[WK_MAX_RANK];
  for (int d = 0; d < loop->rank; d++)
    sizes[d] = loop->sizes[loop->rank - 1 - d];
  say_sizes(out, loop->operands[0], (wk_dims){sizes, loop->rank});
  for (int i = 0; i < loop->count; i++)
    moves(out, loop->operands[i], wk_loop_distinct(loop, i));
}

static void say_formulas(wk_summary *out, const wk_expression *expression) {
  for (int j = 0; j < expression->node_count; j++)
    if (expression->nodes[j].formula != WK_F_narrow)
      say(out, " %s", wk_formulas[expression->nodes[j].formula].name);
}

static void sum_up_rows(wk_summary *out, const wk_rows *rows) {
  say_sizes(out, rows->in, WK_DIMS(rows->count, rows->length));
  moves(out, rows->in, rows->count * rows->length);
  moves(out, rows->out, rows->count * rows->length);
}

static void sum_up_map(wk_summary *out, const wk_map_command *map) {
  sum_up_loop(out, &map->loop);
  say_formulas(out, &map->expression);
}

static void sum_up_reduce(wk_summary *out, const wk_reduce_command *reduce) {
  sum_up_loop(out, &reduce->loop);
  if (wk_reduces_terms(reduce)) say_formulas(out, &reduce->terms.expression);
  say(out, " %s of %lld", wk_formulas[reduce->fold.formula].name, (long long)reduce->length);
  for (int i = 0; i < reduce->loop.count; i++) {
    bool runs = i < WK_REDUCE_TERMS ? i == WK_REDUCE_IN : reduce->terms.steps[i - WK_REDUCE_TERMS];
    if (runs)
      moves(out, reduce->loop.operands[i],
            (reduce->length - 1) * wk_loop_distinct(&reduce->loop, i));
  }
}

static void sum_up_select(wk_summary *out, const wk_reduce_command *select) {
  sum_up_reduce(out, select);
}

static void sum_up_scan(wk_summary *out, const wk_scan_command *scan) {
  sum_up_rows(out, &scan->rows);
  say(out, " %s", wk_formulas[scan->fold.formula].name);
}

static void sum_up_sort(wk_summary *out, const wk_sort_command *sort) {
  sum_up_rows(out, &sort->rows);
  moves(out, sort->places, sort->rows.count * sort->rows.length);
}

static void sum_up_softmax(wk_summary *out, const wk_softmax_command *softmax) {
  sum_up_rows(out, &softmax->rows);
}

static void sum_up_norm(wk_summary *out, const wk_norm_command *norm) {
  static const char *const forms[] = {"layer", "rms", "channels"};
  sum_up_rows(out, &norm->rows);
  say(out, " %s", forms[norm->form]);
}

static void sum_up_row_gradient(wk_summary *out, const wk_row_gradient_command *gradient) {
  sum_up_rows(out, &gradient->rows);
  moves(out, gradient->values, gradient->rows.count * gradient->rows.length);
}

static void sum_up_index(wk_summary *out, const wk_index_command *index) {
  const wk_loop *loop = &index->loop;
  sum_up_loop(out, loop);
  say(out, " %s",
      index->form == WK_GATHER  ? "gather"
      : index->form < WK_LOCATE ? "scatter"
                                : "check");
  moves(out, loop->operands[WK_INDEX_TABLE],
        wk_loop_numel(loop) - wk_loop_distinct(loop, WK_INDEX_TABLE));
}

static void sum_up_epilogue(wk_summary *out, const wk_epilogue *epilogue, int64_t batch,
                            int64_t rows, int64_t columns) {
  say_formulas(out, &epilogue->expression);
  for (int i = 0; i < epilogue->expression.input_count; i++) {
    wk_matrix x = epilogue->inputs[i];
    moves(out, x.at, (x.batch ? batch : 1) * (x.row ? rows : 1) * (x.column ? columns : 1));
  }
}

static void sum_up_linear(wk_summary *out, const wk_linear_command *c) {
  static const char *const encodings[] = {"", " int8", " int4"};
  if (c->prologue.is_present) say(out, "%s norm of ", c->prologue.centers ? "layer" : "rms");
  say_sizes(out, c->in, WK_DIMS(c->m, c->k));
  moves(out, c->in, c->m * c->k);
  say(out, " @%s", encodings[c->encoding]);
  for (const wk_projection *p = c->projections; p < c->projections + c->count; p++) {
    say(out, " %s", wk_show(WK_DIMS(c->k, p->n)).text);
    moves(out, p->out.at, c->m * p->n);
    moves(out, p->values, p->n * wk_value_count(c->encoding, c->k));
    moves(out, p->scales, p->n * wk_scale_count(c->encoding, c->k));
  }
  int64_t half = c->heads.half;
  sum_up_epilogue(out, &c->epilogue, 1, half ? 2 : c->m, half ? half : c->projections[0].n);
  if (c->heads.index.buffer) say(out, " scatter");
}

static void sum_up_matmul(wk_summary *out, const wk_matmul_command *c) {
  say_sizes(out, c->out.at, WK_DIMS(c->batch, c->m, c->k));
  say(out, " @ %s", wk_show(WK_DIMS(c->k, c->n)).text);
  moves(out, c->out.at, c->batch * c->m * c->n);
  moves(out, c->a.at, (c->a.batch ? c->batch : 1) * c->m * c->k);
  moves(out, c->b.at, (c->b.batch ? c->batch : 1) * c->k * c->n);
  sum_up_epilogue(out, &c->epilogue, c->batch, c->m, c->n);
}

static void sum_up_convolution(wk_summary *out, const wk_convolution_command *c) {
  int64_t inputs = c->axes[0].inputs * c->axes[1].inputs * c->axes[2].inputs;
  wk_dims sizes = WK_DIMS(c->batch, c->groups * c->out_channels, wk_convolution_area(c));
  wk_dims filters = WK_DIMS(c->groups * c->out_channels, c->in_channels, wk_convolution_taps(c));
  say_sizes(out, c->out.at, sizes);
  say(out, " by %s", wk_show(filters).text);
  moves(out, c->out.at, wk_product(sizes));
  moves(out, c->weight.at, wk_product(filters));
  moves(out, c->in.at, c->batch * c->groups * c->in_channels * inputs);
}

static void sum_up_filter_gradient(wk_summary *out, const wk_convolution_command *c) {
  sum_up_convolution(out, c);
}

static void sum_up_attention(wk_summary *out, const wk_attention_command *c) {
  int64_t heads = c->key_heads * c->group;
  say_sizes(out, c->out.at, WK_DIMS(c->batch, heads, c->queries, c->depth));
  say(out, " on %s", wk_show(WK_DIMS(c->key_heads, c->keys)).text);
  moves(out, c->q.at, c->batch * heads * c->queries * (c->depth + c->value_depth));
  moves(out, c->k.at, c->batch * c->key_heads * c->keys * (c->depth + c->value_depth));
}

static void sum_up_attention_gradient(wk_summary *out, const wk_attention_gradient_command *c) {
  sum_up_attention(out, &c->forward);
  out->moved_bytes *= 2;
}

#define NAME_OF(name) #name,
static void sum_up_flat(wk_summary *out, const wk_flat_command *flat) {
  static const char *const names[] = {WK_FLAT_KERNELS(NAME_OF)};
  say(out, "%s %s", wk_dtype_name(flat->dtype), names[flat->kernel]);
}

#define SUM_UP(name, type)                                                                         \
  if (command->primitive == WK_PRIM_##name) sum_up_##name(&out, &command->name);

wk_summary wk_summary_of(const wk_command *command) {
  wk_summary out = {"", 0};
  WK_PRIMITIVES(SUM_UP)
  return out;
}

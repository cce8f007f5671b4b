/* An offset into the writer's result is a number with one digit for each of the writer's
 * dimensions. If each of the reader's dimensions moves one digit, and no digit ever carries, then
 * the writer's other operands are a strided view too. */
#include "program/passes/trace.h"

#include <stdlib.h>

typedef struct tracing {
  const wk_loop *writer;
  int64_t lowest[WK_MAX_RANK], highest[WK_MAX_RANK]; /* that each digit gets */
} tracing;

static int64_t place_value(const wk_loop *writer, int digit) {
  return writer->sizes[digit] > 1 ? writer->strides[0][digit] : 1;
}

static bool is_nested(const wk_loop *writer) {
  int64_t reach = 1;
  for (int digit = 0; digit < writer->rank; digit++) {
    if (place_value(writer, digit) < reach) return false;
    reach = place_value(writer, digit) * writer->sizes[digit];
  }
  return true;
}

static bool trace_start(tracing *t, int64_t offset, wk_loop *traced) {
  const wk_loop *writer = t->writer;
  int64_t rest = offset - writer->operands[0].offset;
  if (rest < 0) return false;
  for (int digit = writer->rank - 1; digit >= 0; digit--) {
    t->lowest[digit] = t->highest[digit] = rest / place_value(writer, digit);
    rest %= place_value(writer, digit);
    if (t->highest[digit] >= writer->sizes[digit]) return false;
    for (int i = 0; i < writer->count; i++)
      traced->operands[i].offset += t->lowest[digit] * writer->strides[i][digit];
  }
  return rest == 0;
}

static bool split(wk_loop *loop, int dim, int64_t inner) {
  if (loop->rank == WK_MAX_RANK || inner < 2 || loop->sizes[dim] % inner) return false;
  for (int d = loop->rank++; d > dim; d--) {
    loop->sizes[d] = loop->sizes[d - 1] / (d == dim + 1 ? inner : 1);
    for (int i = 0; i < loop->count; i++)
      loop->strides[i][d] = loop->strides[i][d - 1] * (d == dim + 1 ? inner : 1);
  }
  loop->sizes[dim] = inner;
  return true;
}

static bool trace_dim(tracing *t, wk_loop *reader, int operand, int dim, wk_loop *traced) {
  const wk_loop *writer = t->writer;
  int64_t stride = reader->sizes[dim] > 1 ? reader->strides[operand][dim] : 0;
  int digit = writer->rank - 1;
  while (digit > 0 && place_value(writer, digit) > llabs(stride))
    digit--;
  if (stride % place_value(writer, digit)) return false;
  int64_t step = stride / place_value(writer, digit);
  int64_t base = writer->sizes[digit];
  if (step && (reader->sizes[dim] - 1) * llabs(step) >= base &&
      (base % step || !split(reader, dim, base / llabs(step))))
    return false;

  int64_t *ends = step < 0 ? t->lowest : t->highest;
  ends[digit] += (reader->sizes[dim] - 1) * step;
  traced->sizes[dim] = reader->sizes[dim];
  for (int i = 0; i < writer->count; i++)
    traced->strides[i][dim] = step * writer->strides[i][digit];
  return t->lowest[digit] >= 0 && t->highest[digit] < base;
}

bool wk_trace_reads(wk_loop *reader, int operand, const wk_loop *writer, wk_loop *traced) {
  wk_operand read = reader->operands[operand];
  wk_operand written = writer->operands[0];
  tracing t = {writer};
  *traced = *writer;
  if (read.buffer != written.buffer || read.dtype != written.dtype || !is_nested(writer) ||
      !trace_start(&t, read.offset, traced))
    return false;
  for (int dim = 0; dim < reader->rank; dim++)
    if (!trace_dim(&t, reader, operand, dim, traced)) return false;
  traced->rank = reader->rank;
  return true;
}

int wk_tape_source(const wk_tape *tape, int step, wk_operand operand) {
  int source = operand.buffer ? wk_slot_writer(wk_slot_of(operand), step) : -1;
  const wk_command *command = wk_tape_at(tape, source, WK_PRIM_map);
  if (!command) return -1;
  for (int i = 1; i < command->map.loop.count; i++) {
    const wk_slot *slot = wk_slot_of(command->map.loop.operands[i]);
    if (slot && wk_slot_is_written(slot, source - 1, step)) return -1;
  }
  return source;
}

bool wk_same_walk(const wk_loop *a, int i, const wk_loop *b, int j) {
  wk_operand x = a->operands[i];
  wk_operand y = b->operands[j];
  bool same = x.buffer == y.buffer && x.dtype == y.dtype && x.offset == y.offset;
  for (int d = 0; same && d < a->rank; d++)
    same = a->sizes[d] == 1 || a->strides[i][d] == b->strides[j][d];
  return same;
}

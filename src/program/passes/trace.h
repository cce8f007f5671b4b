/* Following what one step reads back to the step that wrote it. */
#pragma once

#include "program/tape.h"

/* `reader` reads, as its `operand`, elements that `writer` wrote as its first. Finds where the
 * writer's loop stood for each: `traced` gets the writer's operands, over the reader's dimensions.
 * Those are split where the writer's require it. False if some element is not the writer's, or if
 * no strides will do. */
bool wk_trace_reads(wk_loop *reader, int operand, const wk_loop *writer, wk_loop *traced);

/* The map that last wrote an operand of `step`, if its inputs are then still as they were. Else -1.
 * It need not have written all that is read. */
int wk_tape_source(const wk_tape *tape, int step, wk_operand operand);

/* Whether two operands of loops of the same sizes are the same elements, as the same dtype. */
bool wk_same_walk(const wk_loop *a, int i, const wk_loop *b, int j);

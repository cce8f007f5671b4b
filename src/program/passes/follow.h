/* Following a product's results into the step that reads them. It is trace.h the other way round.
 */
#pragma once

#include "program/tape.h"

/* The elements that a step writes, as a stack of matrices. */
typedef struct wk_matrices {
  wk_matrix matrix;
  int64_t batch, rows, columns;
} wk_matrices;

/* Whether a matrix of the stack's sizes is the same elements, in the same order. */
bool wk_matrices_are(wk_matrices stack, wk_matrix matrix);

/* If one of a loop's operands visits each element of the stack once, and no other element, gives
 * each of the loop's operands as such a stack. */
bool wk_follow(wk_matrices stack, const wk_loop *loop, wk_matrix *operands);

/* The epilogue that does what a map does with one or two stacks of the same sizes, and the map's
 * result. False if it reads their buffers in any other way, or changes the dtype. */
bool wk_follow_into_map(const wk_matrices *given, int count, const wk_map_command *map,
                        wk_epilogue *epilogue, wk_matrix *out);

/* Makes `command` the work of `step`, in the place of what is there and of step `other`, which is
 * moved there for that. False, with the tape as it was, if the order of the work matters. */
bool wk_tape_merge(wk_scope *s, wk_tape *tape, int step, int other, wk_command *command);

/* A program's inputs, from the command line or made up. The lists live in `pool`. */
#pragma once

#include "tensor_files.h"

#include <wick/program.h>

int input_count(const wk_program *program);
int output_count(const wk_program *program);

/* What the words give, in order: a number, a .npy file's tensor, or a .safetensors file's. */
named_tensors read_inputs(wk_scope *s, wk_pool *pool, char *const *words, int count);

/* A tensor with an input's name goes to that input, and the others fill the rest in order. The
 * result is checked, and lies on the program's device. */
wk_tensors match_inputs(wk_scope *s, wk_pool *pool, wk_program *program, named_tensors given);

/* The same, or if none are given, the smallest that the model allows and that are not empty. Floats
 * are drawn at random, and all else is 1, which is a valid index and a mask that hides nothing. */
wk_tensors match_or_invent_inputs(wk_scope *s, wk_pool *pool, wk_program *program,
                                  named_tensors given);

/* As in "float32 [rows, 4]". The names of sizes come from the file. */
wk_shown show_port(const wk_port *port);

/* Ends a line with their dtypes and sizes. */
void print_inputs(wk_tensors inputs, bool are_invented);

/* Queues a run, and drops its outputs. */
void run_for_nothing(wk_scope *s, wk_program *program, wk_tensors inputs);

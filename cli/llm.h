/* A language model as torch_wick.export_llm() saves it, and the loop that decodes with it. */
#pragma once

#include "sampler.h"
#include "text/bpe.h"

#include <wick/program.h>

typedef struct llm {
  wk_program *program;
  int64_t max_length; /* of its cache */
  int64_t vocabulary_size;
  token_list end_tokens;
} llm;

/* Fails unless the program is such a model. The caller frees `end_tokens`. */
llm llm_read(wk_scope *s, wk_program *program);

bool llm_is_end(const llm *model, int64_t id);

/* Gets the new tokens a few at a time, and an end token last of all. */
typedef void token_reader(wk_scope *s, void *context, const int64_t *ids, int count);

typedef struct generation {
  token_list prompt;
  uint64_t most_tokens;
  sampler sampler;
  token_reader *read;
  void *context;
} generation;

/* The times are seconds_so_far(). */
typedef struct outcome {
  int64_t token_count;
  int64_t step_count;           /* more, if the device ran on beyond an end token */
  double first_time, last_time; /* when the first step and the last were done */
  bool ran_out_of_cache;
} outcome;

outcome llm_generate(wk_scope *s, const llm *model, const generation *wanted);

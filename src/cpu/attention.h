/* What attention and its gradients share. */
#pragma once

#include "cpu/product.h"

typedef struct wk_row_place {
  int64_t batch, head, query;
} wk_row_place;

static inline char *wk_row_address(wk_heads x, wk_row_place at) {
  return wk_address(x.at, at.batch * x.batch + at.head * x.head + at.query * x.position);
}

static inline int64_t wk_row_number(const wk_attention_command *a, wk_row_place at) {
  return a->first_row + (at.batch * a->key_heads * a->group + at.head) * a->queries + at.query;
}

/* Of a row's weights from the key `start` on. */
static inline wk_draws wk_row_draws(const wk_attention_command *a, wk_row_place at, int64_t start) {
  uint64_t seed = a->seed.buffer ? *(uint64_t *)wk_address(a->seed, 0) : 0;
  return (wk_draws){seed, wk_row_number(a, at), start, (uint32_t)a->threshold};
}

/* Applies the mask, if any, to a row's scores for at most WK_TILE keys from `start` on. */
void wk_cpu_mask_scores(const wk_attention_command *a, char *scores, wk_row_place at, int64_t start,
                        int64_t count);

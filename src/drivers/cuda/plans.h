/* A bounded cache of a library's plans. */
#pragma once

#include "gpu/hash.h"

#include <string.h>

enum { WK_PLAN_WAYS = 4 };

/* Each plan starts with its key, which has no padding and is never all zeros. */
typedef struct wk_plan_kind {
  size_t count, plan_bytes, key_bytes;
  void (*forget)(void *plan); /* it also gets plans that are all zeros */
} wk_plan_kind;

/* The plan for `key` among `plans`. If there is none, the oldest of its set makes room for one that
 * has only the key, and `*is_new` says so. */
static inline void *wk_plan_find(const wk_plan_kind *kind, void *plans, const void *key,
                                 bool *is_new) {
  size_t first = wk_hash(0, key, kind->key_bytes) % (kind->count / WK_PLAN_WAYS) * WK_PLAN_WAYS;
  char *set = (char *)plans + first * kind->plan_bytes;
  char *last = set + (WK_PLAN_WAYS - 1) * kind->plan_bytes;
  *is_new = false;
  for (char *plan = set; plan <= last; plan += kind->plan_bytes)
    if (memcmp(plan, key, kind->key_bytes) == 0) return plan;
  *is_new = true;
  kind->forget(last);
  memmove(set + kind->plan_bytes, set, (size_t)(last - set));
  memset(set, 0, kind->plan_bytes);
  return memcpy(set, key, kind->key_bytes);
}

/* A cache is mostly empty, and attention's mask hides that part. */
#pragma once

#include "program/recorder.h"

/* Gives an attention that is about to be recorded the count of its keys that are in use. The steps
 * that count them are recorded first, unless an earlier attention had the same mask. */
void wk_count_used_keys(wk_scope *s, wk_recorder *recorder, wk_attention_command *attention);

/* A cpu model's OpenMP regions, and the checks that can fail inside them. */
#pragma once

#include "shim.h"

/* A model that is loaded here calls these in the place of GOMP_parallel and GOMP_barrier. */
WK_API void wk_aoti_fork(void (*body)(void *), void *context, unsigned threads, unsigned flags);
WK_API void wk_aoti_meet(void);

/* Must come before either. It also has wick's ops run on the model's threads, since two pools
 * that each spin while they wait would be in each other's way. */
void wk_regions_start(wk_scope *s);

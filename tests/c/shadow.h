/* A GPU with no compiler that still gives right answers. The gpu backend does all its work on the
 * recorder, and then the cpu backend computes the same command in the recorder's memory. */
#pragma once

#include <wick/wick.h>

/* The first device of a driver, or for "shadow" that one. */
wk_device *device_named(wk_scope *s, const char *driver);

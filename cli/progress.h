/* Loading a model while a person waits. */
#pragma once

#include <wick/program.h>

/* wk_program_load(), with progress on standard error once it has taken a second. */
wk_program *load_with_progress(wk_scope *s, wk_device *device, const char *path);

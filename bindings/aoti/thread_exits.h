/* The destructors of a model's thread-local objects. The system would keep the library in memory,
 * with its weights, until each thread that has one has ended. */
#pragma once

#include <wick/types.h>

/* A model that is loaded here calls this in the place of __cxa_thread_atexit. */
WK_API int wk_aoti_at_exit(void (*destroy)(void *), void *object, void *library_part);

/* Runs this thread's, for the library that holds this address, and drops those of other threads. */
void wk_thread_exits_finish(const void *library_part);

/* Models that AOTInductor compiled with link_libtorch=False. These functions are libwick_aoti's,
 * which also gives such a model the aoti_torch_ functions that it would get from libtorch.
 *
 * A package is native code. Load only one that you trust. */
#ifndef WICK_AOTI_H
#define WICK_AOTI_H

#include <wick/types.h>

typedef struct wk_aoti_model wk_aoti_model;

/* Loads a model of a package: the only one, if `name` is NULL. It was compiled for cpu, cuda or
 * mps, and so needs a device of the cpu, cuda or metal driver. NULL means that driver's first. The
 * caller destroys the result, which is NULL after a failure.
 *
 * So that the model checks its inputs, this sets AOTI_RUNTIME_CHECK_INPUTS=1 if it is unset. */
WK_API wk_aoti_model *wk_aoti_load(wk_scope *s, wk_device *device, const char *path,
                                   const char *name);

/* This waits for the device. Results stay valid. */
WK_API void wk_aoti_destroy(wk_aoti_model *model);

/* The device that it was loaded on, and how many tensors a run takes and gives. */
WK_API wk_device *wk_aoti_device(const wk_aoti_model *model);
WK_API int wk_aoti_input_count(const wk_aoti_model *model);
WK_API int wk_aoti_output_count(const wk_aoti_model *model);

/* Queues one run, and stores the first `output_count` outputs, which belong to `s`. An output that
 * is None is NULL. The inputs have the devices and the strides that the model was compiled for. One
 * thread uses a model at a time. */
WK_API void wk_aoti_run(wk_scope *s, wk_aoti_model *model, wk_tensors inputs, wk_tensor **outputs,
                        int output_count);

/* For a program that calls aoti_torch_ functions itself, or loads a model its own way: why the
 * latest of them to fail on this thread did, or "". */
WK_API const char *wk_aoti_message(void);

#endif

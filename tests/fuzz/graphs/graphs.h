/* What the targets for .pt2 files and for delegate payloads share.
 *
 * Random bytes seldom leave a zip file or its JSON whole. So an input that starts with a brace is a
 * graph as text: a line each for model.json and for the configs of the weights and the constants.
 * It is mutated as JSON, and zipped only then. Any other input is the file itself. */
#pragma once

#include <wick/wick.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The file that an input stands for, for free(). A graph as text gets `header` before its zip. */
uint8_t *file_of(const uint8_t *data, size_t *size_bytes, const char *header, size_t header_bytes);

/* The same bytes for every name, in memory that cannot be written. */
const void *any_storage(void *context, const char *name, size_t *size_bytes);

/* The cpu device, with little memory and a new allowance of work. A valid model may compute for
 * ever, so what goes beyond that fails. */
wk_device *rationed_device(wk_scope *s);

/* Whether that device holds more than its generator's state. */
bool holds_buffers(wk_device *device);

/* A small input for a port. Its free sizes are `size`, as far as their bounds allow. */
wk_tensor *input_for(wk_scope *s, wk_device *device, const wk_port *port, int64_t size);

#ifdef __cplusplus
}
#endif

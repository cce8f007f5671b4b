/* A recorder is a device that has no memory and runs nothing. Ops take it for the tape's device,
 * and what they submit to it goes on the tape. */
#pragma once

#include "program/tape.h"

typedef struct wk_recorder {
  wk_device device;
  wk_tape *tape;
  const char *op;   /* for the steps that come next */
  bool meets_host;  /* an op has failed because it moves values to or from the host */
  wk_slot *random;  /* stands for the state of the device's generator */
  wk_buffer **held; /* so that the allocator never gives a buffer that has a slot to another use */
  int held_count;

  /* Optional: may change an attention, and record other steps, before it goes on the tape. */
  void (*see_attention)(wk_scope *s, struct wk_recorder *recorder, wk_attention_command *attention);
} wk_recorder;

/* NULL after a failure. Its tensors must be gone before it is closed. */
wk_recorder *wk_recorder_open(wk_scope *s, wk_tape *tape);
void wk_recorder_close(wk_recorder *recorder);

/* A buffer of the recorder that stands for a slot. The recorder owns it. NULL after a failure. */
wk_buffer *wk_recorder_buffer(wk_scope *s, wk_recorder *recorder, wk_slot *slot);

/* The slot of one of the recorder's buffers: a new temporary, if it has none yet. */
wk_slot *wk_recorder_slot(wk_scope *s, wk_recorder *recorder, wk_buffer *buffer);

/* The scope of a call, and the handles that go in and out of it. */
#include "shim.h"

#include <stdio.h>
#include <stdlib.h>
#include <wick/aoti.h>

static _Thread_local wk_scope *lent;
static _Thread_local char message[sizeof lent->message];

void wk_shim_lend_scope(wk_scope *s) {
  lent = s;
}

wk_scope *wk_shim_lent_scope(void) {
  return lent;
}

wk_shim_call wk_shim_begin(void) {
  wk_scope *s = lent ? lent : wk_scope_open();
  return (wk_shim_call){s, wk_frame_open(s)};
}

AOTITorchError wk_shim_end(wk_shim_call call) {
  bool has_failed = !wk_ok(call.s);
  if (has_failed) snprintf(message, sizeof message, "%s", call.s->message);
  wk_frame_close(call.s, call.frame, NULL);
  if (call.s != lent) wk_scope_close(call.s);
  return has_failed ? AOTI_FAILURE : AOTI_SUCCESS;
}

const char *wk_aoti_message(void) {
  return message;
}

wk_tensor *wk_shim_tensor(wk_scope *s, AtenTensorHandle handle) {
  if (handle && handle->tensor) return handle->tensor;
  return wk_fail(s, WK_ERROR_VALUE,
                 "expected a tensor, got an undefined one. Of a fused attention's results, wick "
                 "computes only the first");
}

wk_tensor *wk_shim_optional(const AtenTensorHandle *handle) {
  return handle && *handle ? (*handle)->tensor : NULL;
}

void wk_shim_give(wk_scope *s, wk_tensor *x, AtenTensorHandle *result) {
  if (!result) return;
  *result = wk_ok(s) ? wk_host_alloc(s, sizeof **result) : NULL;
  if (*result) (*result)->tensor = wk_tensor_retain(x);
}

AOTITorchError wk_shim_end_with(wk_shim_call call, wk_tensor *x, AtenTensorHandle *result) {
  wk_shim_give(call.s, x, result);
  return wk_shim_end(call);
}

SHIM(AOTITorchError, delete_tensor_object)(AtenTensorHandle self) {
  if (!self) return AOTI_SUCCESS;
  if (self->owner) *self->owner = NULL;
  wk_tensor_release(self->tensor);
  free(self);
  return AOTI_SUCCESS;
}

SHIM(AOTITorchError, new_uninitialized_tensor)(AtenTensorHandle *result) {
  return wk_shim_end_with(wk_shim_begin(), NULL, result);
}

SHIM(AOTITorchError, new_tensor_handle)(AtenTensorHandle self, AtenTensorHandle *result) {
  return wk_shim_end_with(wk_shim_begin(), wk_shim_optional(&self), result);
}

SHIM(AOTITorchError, assign_tensors_out)(AtenTensorHandle source, AtenTensorHandle *result) {
  return aoti_torch_new_tensor_handle(source, result);
}

SHIM(AOTITorchError, assign_tensors)(AtenTensorHandle source, AtenTensorHandle target) {
  wk_tensor *before = target->tensor;
  target->tensor = wk_tensor_retain(wk_shim_optional(&source));
  wk_tensor_release(before);
  return AOTI_SUCCESS;
}

/* There is no autograd here, but a model reads back what it has set. */
static _Thread_local bool has_grad_mode;

SHIM(bool, grad_mode_is_enabled)(void) {
  return has_grad_mode;
}

SHIM(void, grad_mode_set_enabled)(bool enabled) {
  has_grad_mode = enabled;
}

/* Every cuda model has a call of this, for an input that is not aligned. */
SHIM(void, warn)(const char *function, const char *file, uint32_t line, const char *text) {
  (void)function, (void)file, (void)line;
  fprintf(stderr, "wick: the package warns: %s\n", text);
}

/* Streams and guards. wick has one stream for each device, on which a model must launch too. */
#include "shim.h"

typedef struct CUDAGuardOpaque *CUDAGuardHandle;
typedef struct CUDAStreamGuardOpaque *CUDAStreamGuardHandle;

SHIM(AOTITorchError, get_current_cuda_stream)(int32_t device_index, void **result) {
  wk_shim_call call = wk_shim_begin();
  *result = wk_device_stream(call.s, wk_shim_device(call.s, AOTI_CUDA, device_index));
  return wk_shim_end(call);
}

/* Asking for the stream makes its device current. As after any call of wick's, it stays so, and so
 * a guard has nothing to keep. */
SHIM(AOTITorchError, cuda_guard_set_index)(CUDAGuardHandle guard, int32_t device_index) {
  (void)guard;
  return aoti_torch_get_current_cuda_stream(device_index, &(void *){NULL});
}

SHIM(AOTITorchError, create_cuda_guard)(int32_t device_index, CUDAGuardHandle *result) {
  *result = NULL;
  return aoti_torch_cuda_guard_set_index(NULL, device_index);
}

SHIM(AOTITorchError, delete_cuda_guard)(CUDAGuardHandle guard) {
  return guard ? AOTI_FAILURE : AOTI_SUCCESS;
}

SHIM(AOTITorchError, create_cuda_stream_guard)
(void *stream, int32_t device_index, CUDAStreamGuardHandle *result) {
  wk_shim_call call = wk_shim_begin();
  *result = NULL;
  if (stream != wk_device_stream(call.s, wk_shim_device(call.s, AOTI_CUDA, device_index)))
    wk_fail(call.s, WK_ERROR_VALUE, "a model must run on the stream that wk_device_stream() gives");
  return wk_shim_end(call);
}

SHIM(AOTITorchError, delete_cuda_stream_guard)(CUDAStreamGuardHandle guard) {
  return guard ? AOTI_FAILURE : AOTI_SUCCESS;
}

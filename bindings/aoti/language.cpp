// The two things that the ABI asks for in C++.
#include <wick/types.h>

#include <functional>
#include <stdexcept>

using Function = struct AOTIMetalKernelFunctionOpaque *;

WK_API void aoti_torch_mps_shared_callback(Function function, void *block) {
  (*static_cast<std::function<void(Function)> *>(block))(function);
}

extern "C" [[noreturn]] void wk_shim_throw(const char *message) {
  throw std::runtime_error(message);
}

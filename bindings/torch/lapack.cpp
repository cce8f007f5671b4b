// PyTorch's wheel holds or links a LAPACK on every platform, which saves installing one.
#include "glue.h"

#include <ATen/Context.h>

#include <dlfcn.h>

namespace wick {
namespace {

[[maybe_unused]] const bool lapack_offered = [] {
  Dl_info library;
  if (dladdr(reinterpret_cast<void *>(&at::Context::hasLAPACK), &library))
    wk_lapack_offer(library.dli_fname);
  return true;
}();

} // namespace
} // namespace wick

// torch.distributed's collectives, run on CPU copies by the process group's CPU backend.
#include "glue.h"

#ifdef WICK_HAS_DISTRIBUTED
#include <torch/csrc/distributed/c10d/Work.hpp>

#include <mutex>

namespace wick {
namespace {

using Copies = std::vector<std::pair<at::Tensor, at::Tensor>>; // each wick tensor and its CPU copy

// Tensors, and lists of them to any depth.
c10::IValue on_cpu(const c10::IValue &given, Copies &copies) {
  if (given.isTensor() && given.toTensor().defined() && given.toTensor().is_privateuseone()) {
    const at::Tensor x = given.toTensor().detach();
    // Gloo takes the bytes in order, whatever the strides.
    return copies.emplace_back(x, x.is_sparse() ? x.cpu() : x.cpu().contiguous()).second;
  }
  if (!given.isList()) return given;
  c10::impl::GenericList list = given.toList().copy();
  for (size_t i = 0; i < list.size(); i++)
    list.set(i, on_cpu(list.get(i), copies));
  return list;
}

// Every way to learn that the work is done first brings its results back.
class StagedWork final : public c10d::Work {
public:
  StagedWork(c10::intrusive_ptr<Work> work, Copies written)
      : Work(-1, work->retrieveOpType()), work_(std::move(work)), written_(std::move(written)) {}

  bool wait(std::chrono::milliseconds timeout) override {
    const bool is_done = work_->wait(timeout);
    if (is_done) bring_back();
    return is_done;
  }

  bool isCompleted() override {
    const bool is_done = work_->isCompleted();
    if (is_done && !work_->exception()) bring_back();
    return is_done;
  }

  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override {
    const auto self = c10::intrusive_ptr<StagedWork>::reclaim_copy(this);
    const auto finish = [self](c10::ivalue::Future &done) {
      done.value(); // throws what went wrong
      return c10::IValue(self->bring_back());
    };
    return work_->getFuture()->then(finish, c10::ListType::ofTensors());
  }

  std::vector<at::Tensor> result() override {
    TORCH_CHECK(isCompleted(), "wick: wait for a collective before asking for its result");
    return bring_back();
  }

  bool isSuccess() const override {
    return !work_->exception();
  }

  std::exception_ptr exception() const override {
    return work_->exception();
  }

  int sourceRank() const override {
    return work_->sourceRank();
  }

  void abort() override {
    work_->abort();
  }

private:
  std::vector<at::Tensor> bring_back() {
    const std::lock_guard guard(mutex_);
    const c10::InferenceMode any_tensor_may_be_written;
    std::vector<at::Tensor> tensors;
    for (auto &[x, copy] : written_) {
      if (copy.defined()) x.copy_(copy);
      copy.reset();
      tensors.push_back(x);
    }
    return tensors;
  }

  c10::intrusive_ptr<Work> work_;
  Copies written_;
};

// A collective whose name ends in an underscore writes its first argument, and returns that, if
// anything, before its work.
void stage(const c10::OperatorHandle &op, torch::jit::Stack *stack) {
  const size_t count = op.schema().arguments().size();
  const c10::IValue first = torch::jit::peek(*stack, 0, count);
  const bool writes = op.schema().name().ends_with('_');
  Copies written;
  Copies read;
  for (size_t i = 0; i < count; i++) {
    c10::IValue &argument = torch::jit::peek(*stack, i, count);
    argument = on_cpu(argument, i == 0 && writes ? written : read);
  }
  op.callBoxed(stack);
  if (op.schema().returns().size() == 2) torch::jit::peek(*stack, 0, 2) = first;
  c10::intrusive_ptr<c10d::Work> work = stack->back().toCustomClass<c10d::Work>();
  stack->back() = c10::intrusive_ptr<c10d::Work>(
      c10::make_intrusive<StagedWork>(std::move(work), std::move(written)));
}

// libtorch has kernels for these already, which look for a backend that takes the device's memory.
void replace_collectives(torch::Library &library) {
  struct : c10::WarningHandler {
    void process(const c10::Warning & /*that a kernel is overridden*/) override {}
  } deaf;
  const c10::WarningUtils::WarningHandlerGuard guard(&deaf);
  for (const char *name : {"allgather_",
                           "allgather_coalesced_",
                           "allgather_into_tensor_coalesced_",
                           "_allgather_base_",
                           "allreduce_",
                           "allreduce_coalesced_",
                           "alltoall_",
                           "alltoall_base_",
                           "barrier",
                           "broadcast_",
                           "gather_",
                           "gather_into_tensor_",
                           "recv_",
                           "recv_any_source_",
                           "reduce_",
                           "reduce_scatter_",
                           "reduce_scatter_tensor_coalesced_",
                           "_reduce_scatter_base_",
                           "scatter_",
                           "send"})
    if (c10::Dispatcher::singleton().findSchema({std::string("c10d::") + name, ""}))
      library.impl(name, torch::CppFunction::makeFromBoxedFunction<&stage>());
}

} // namespace

TORCH_LIBRARY_IMPL(c10d, PrivateUse1, library) {
  replace_collectives(library);
}

TORCH_LIBRARY_IMPL(c10d, SparsePrivateUse1, library) {
  replace_collectives(library);
}

} // namespace wick
#endif

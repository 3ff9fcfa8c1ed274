// Runs a compiled partition on the host's tensors and threads.

#pragma once

#include "provider/Host.h"

#include <mutex>

namespace oc::provider {

/// Any number of threads may call it at once.
class FusedKernel : public OrtNodeComputeInfo {
public:
  /// `threads` is as in `Options`.
  FusedKernel(onnx_compile::Model model, Ort::ConstNode fused,
              uint32_t threads);
  ~FusedKernel();

private:
  class Caller;

  void compute(OrtKernelContext *context);

  onnx_compile::Model model;
  uint32_t threads;
  /// The fused node's number for each of the model's.
  std::vector<size_t> inputNumbers, outputNumbers;
  std::mutex mutex;
  std::vector<std::unique_ptr<Caller>> idle;
};

} // namespace oc::provider

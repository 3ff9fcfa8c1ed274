// Finds where a model's time goes, kernel by kernel.

#pragma once

#include "tools/onnx-run/Replay.h"

#include "llvm/ADT/ArrayRef.h"

namespace oc {

class Profile {
public:
  /// Calls the model for about `seconds`.
  Profile(const onnx_compile::Model &model, const Arguments &arguments,
          OcOptions options, double seconds);

  /// Prints each kernel's median time, beside limits that this measures.
  void printTable(raw_ostream &os) const;
  /// Prints the call of median length in the trace event format.
  void printTrace(raw_ostream &os) const;

private:
  using Call = std::vector<OcKernelRun>;

  std::vector<Call> calls;
  /// The median time of a call that none of its kernels and copies takes.
  double secondsBetween = 0;
};

} // namespace oc

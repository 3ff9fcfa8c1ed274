// Repeats one call of a model, each time from the same state.

#pragma once

#include "tools/onnx-run/Array.h"

namespace oc {

struct Arguments {
  std::vector<Array> inputs;
  /// One for each of the model's states, or none for those of a new context.
  std::vector<Array> states;
};

class Replay {
public:
  /// `arguments` must outlive it.
  Replay(const onnx_compile::Model &model, const OcOptions &options,
         const Arguments &arguments);

  /// The outputs are valid until the next call.
  std::span<const OcOutput> run();

private:
  void setStates();

  onnx_compile::Session session;
  ArrayRef<Array> states;
  SmallVector<OcTensor> inputs;
  int64_t length = 0;
  bool canRewind = true;
};

} // namespace oc

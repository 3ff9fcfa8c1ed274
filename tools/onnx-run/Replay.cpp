#include "tools/onnx-run/Replay.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace oc {

Replay::Replay(const onnx_compile::Model &model, const OcOptions &options,
               const Arguments &arguments)
    : session(model, options), states(arguments.states),
      inputs(llvm::map_to_vector(arguments.inputs, std::mem_fn(&Array::view))) {
  setStates();
  length = session.stateLength();
  try {
    session.rewindState(length);
  } catch (const onnx_compile::RunError &) {
    canRewind = false;
  }
}

void Replay::setStates() {
  session.resetState();
  for (auto [number, state] : llvm::enumerate(states))
    session.setState(number, state.view());
}

std::span<const OcOutput> Replay::run() {
  canRewind ? session.rewindState(length) : setStates();
  return session.run(inputs);
}

} // namespace oc

// A call of one of the functions in `runtime/text`.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

class BuiltinCall {
public:
  /// For the function `oc_builtin_<name>`.
  BuiltinCall(GraphBuilder &b, StringRef name) : b(b), name(name) {}

  /// A size that the function decides. It must be a whole size of a result.
  Dim decidedSize();

  /// Creates the `nn.call`, once. The function gets `inputs` contiguous, and
  /// gives a tensor of each of `results`.
  Tensors emit(ArrayRef<Tensor> inputs, ArrayRef<Type> results,
               ArrayRef<int64_t> parameters = {});

private:
  GraphBuilder &b;
  StringRef name;
  SmallVector<Attribute> symbols;
};

} // namespace oc::frontend

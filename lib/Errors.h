// Turns LLVM's errors into the exception of the C++ interface.

#pragma once

#include "onnx_compile/session.h"

#include "llvm/Support/Error.h"

namespace oc {

using onnx_compile::Error;

inline void throwIfError(llvm::Error error) {
  if (error)
    throw Error(llvm::toString(std::move(error)));
}

template <typename T>
T valueOrThrow(llvm::Expected<T> expected) {
  throwIfError(expected.takeError());
  return std::forward<T>(*expected);
}

} // namespace oc

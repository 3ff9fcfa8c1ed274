// The exception of the C++ interface, and what goes into it.

#pragma once

#include "onnx_compile/session.h"

#include "llvm/Support/Error.h"

#include <algorithm>

namespace oc {

using onnx_compile::Error;

/// A name from a model must not start a line in a log or steer a terminal.
inline std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, '?');
  return text;
}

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

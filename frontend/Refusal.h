// How the importer gives up on a model.

#pragma once

#include "dialects/nn/Tensor.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ScopedPrinter.h"

#include <algorithm>
#include <stdexcept>

namespace oc::frontend {

/// A fault in the model, or something in it that is not supported. It is an
/// exception so that converters need no error paths. The importer adds the file
/// and the node, and turns it into a diagnostic.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A limit has been reached, which no other branch can make up for.
struct TooComplex : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An element type as users see it.
inline std::string nameOfType(Type element) {
  return element && nn::isStringType(element) ? "string"
                                              : llvm::to_string(element);
}

template <typename T>
decltype(auto) forMessage(T &&value) {
  if constexpr (std::is_same_v<std::decay_t<T>, Type>)
    return nameOfType(value);
  else
    return std::forward<T>(value);
}

/// `format` is as for `llvm::formatv`. Text from the model goes in `values`.
template <typename... Values>
[[noreturn]] void refuse(const char *format, Values &&...values) {
  std::string text =
      llvm::formatv(format, forMessage(std::forward<Values>(values))...);
  // `what` would end the message at a NUL.
  std::ranges::replace(text, '\0', '?');
  throw Refusal(text);
}

} // namespace oc::frontend

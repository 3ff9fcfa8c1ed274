// Runs `onnx-compile` for what the cache lacks. A separate process keeps LLVM
// and protobuf out of the user's.

#pragma once

#include "provider/cache/Cache.h"
#include "provider/graph/ModelWriter.h"

namespace oc::provider {

/// The compiler's messages about nodes that it cannot compile.
struct Refusal : Error {
  using Error::Error;

  bool blames(std::string_view node) const;
};

class Compiler {
public:
  /// `prefix` is an installed tree or a build folder.
  Compiler(const fs::path &prefix, std::vector<std::string> flags);

  /// What `--list-operators` prints.
  std::string listOperators();
  /// Throws a `Refusal`, which the cache remembers, or any other failure.
  onnx_compile::Model compile(const WrittenModel &model);

private:
  std::string keyOf(const WrittenModel &model) const;
  std::optional<onnx_compile::Model> find(const std::string &key);
  onnx_compile::Model add(const std::string &key, const WrittenModel &model);

  fs::path program;
  std::vector<std::string> flags;
  Cache cache;
  /// Of the compiler's code.
  std::string digest;
};

} // namespace oc::provider

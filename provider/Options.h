// What a program can choose when it adds the provider to a session.

#pragma once

#include "provider/Host.h"

namespace oc::provider {

struct Options {
  /// How many threads to expect of the session, or 0 for one per CPU.
  uint32_t threads = 0;
  /// In a smaller partition there is too little to fuse, and its edges keep
  /// ONNX Runtime from fusing across it.
  uint32_t minNodes = 4;
  /// If false, the compiler is not told which sizes have the same name.
  bool namesSizes = true;
  std::vector<std::string> compileFlags;
};

/// Throws for an option or a value that does not exist.
Options readOptions(const OrtSessionOptions &session);

} // namespace oc::provider

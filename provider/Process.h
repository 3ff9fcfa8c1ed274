// Runs a program as a child process.

#pragma once

#include "provider/cache/Files.h"

#include <vector>

namespace oc::provider {

struct Outcome {
  bool succeeded;
  std::string output, errors;
};

/// Waits for `command`, whose first word is a path. What it prints passes
/// through files in `scratch`.
Outcome runProcess(std::vector<std::string> command, const fs::path &scratch);

} // namespace oc::provider

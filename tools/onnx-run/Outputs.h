// Prints and saves what a call has given.

#pragma once

#include "tools/onnx-run/Flags.h"
#include "tools/onnx-run/Values.h"

namespace oc {

struct Result {
  Port port;
  Contents contents;
};

/// The type, the shape and the first elements.
void printSummary(raw_ostream &os, const Result &result);

/// Then nothing else may be printed there.
bool savesToStandardOutput(const Flags &flags);

/// Writes what `--save-outputs` asks for. No file is replaced unless all could
/// be written, and a table replaces none of `inputFiles`.
void saveResults(const Flags &flags, ArrayRef<Result> results,
                 ArrayRef<std::string> inputFiles);

} // namespace oc

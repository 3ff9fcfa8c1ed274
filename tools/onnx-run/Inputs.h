// The arguments of the call: from the files that the flags name, or seeded.

#pragma once

#include "tools/onnx-run/Flags.h"
#include "tools/onnx-run/Replay.h"

#include <set>

namespace oc {

Arguments gatherArguments(const Flags &flags,
                          const onnx_compile::CompileOptions &options,
                          const onnx_compile::Model &model);

/// Those that `--input` names.
std::vector<std::string> inputFiles(const Flags &flags,
                                    const onnx_compile::Model &model);

std::set<StringRef> dynamicSizes(std::span<const OcValueInfo> values);

} // namespace oc

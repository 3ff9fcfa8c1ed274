// The JavaScript module that loads a WebAssembly model, and its types.

#pragma once

#include "lib/backend/Descriptor.h"

namespace oc {

/// Both files start with this.
constexpr StringLiteral loaderMark = "// Written by onnx-compile.";

/// By default it loads the file of that name beside itself.
void printLoader(raw_ostream &os, StringRef fileName);
void printDeclarations(raw_ostream &os, const Signature &signature);

} // namespace oc

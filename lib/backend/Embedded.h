// Files that the compiler carries inside itself.

#pragma once

#include "passes/target/Platform.h"

#include "llvm/ADT/SmallVector.h"

namespace oc {

/// What the linker needs of `runtime/`. For Linux these are relocatable
/// objects, of which only a model with strings `needsText`. For the others it
/// is one archive.
SmallVector<StringRef, 2> runtimeFiles(const Platform &platform,
                                       bool needsText = true);
/// The text of `onnx_compile/model.h`.
StringRef modelHeader();
/// The texts in `javascript/`: those that make a loader, and its types.
SmallVector<StringRef> loaderParts();
StringRef loaderDeclarations();

} // namespace oc

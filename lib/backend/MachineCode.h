// From the LLVM dialect to LLVM IR, assembly and object code.

#pragma once

#include "dialects/nn/Constants.h"
#include "lib/backend/Variant.h"

namespace oc {

void printLLVM(raw_ostream &os, const Variant &variant);
void printAssembly(raw_ostream &os, const Variant &variant);

/// Relocatable objects that need only the runtime, the weights and libm. They
/// are generated on all cores, and do not depend on how many there are. A
/// function of each of `exportedNames` returns the model's `OcModel`. The
/// variants keep their attributes, but lose their kernels.
SmallVector<nn::Bytes> emitObjects(ArrayRef<Variant> variants,
                                   ArrayRef<std::string> exportedNames);

} // namespace oc

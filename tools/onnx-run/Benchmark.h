// Times calls of a model.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace oc {

/// Repeats `call` for about `seconds`, and prints the spread of its latency.
void benchmark(raw_ostream &os, double seconds, function_ref<void()> call);

} // namespace oc

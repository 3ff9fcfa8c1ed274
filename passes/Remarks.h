// What the passes tell a user about their decisions. The passes that evaluate
// constants for another pass tell nothing.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/Statistic.h"

namespace oc {

/// Adds the flags `--remarks` and `--statistics`.
void registerRemarkFlags();

bool wantsRemarks();
/// Emits an MLIR remark at `op`, if those are wanted.
void remark(Operation *op, const Twine &message);

/// Counts a decision about `op`. The packaged MLIR is built without its own
/// statistics, so these are LLVM's.
void tally(llvm::TrackingStatistic &statistic, Operation *op);

} // namespace oc

// What `--target` and `--cpu` ask for together.

#pragma once

#include "passes/target/Cpu.h"

#include "llvm/Support/Error.h"

namespace oc {

struct Target {
  const Platform *platform = nullptr;
  /// The most demanding is last.
  SmallVector<const Cpu *> cpus;

  /// Without a `triple` the CPUs decide. `usesHalves` is as for `Cpu::find`.
  static llvm::Expected<Target> choose(StringRef triple, StringRef cpuNames,
                                       bool usesHalves = false);
};

} // namespace oc

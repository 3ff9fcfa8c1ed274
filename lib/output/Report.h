// What `--report` says about a compilation.

#pragma once

#include "passes/Passes.h"
#include "passes/target/Target.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/JSON.h"

namespace oc {

class Report {
public:
  /// Takes note of the module for one CPU, which has just reached `stage`.
  void observe(Stage stage, ModuleOp module);
  void addTime(StringRef step, double seconds) { times[step] += seconds; }
  void print(raw_ostream &os, const Target &target, StringRef model,
             ArrayRef<std::string> dataFiles) const;

private:
  llvm::json::Object facts;
  llvm::json::Array kernels;
  llvm::MapVector<StringRef, double> times;
};

} // namespace oc

// Converts an ONNX file into a module of the `nn` dialect.

#pragma once

#include "dialects/Namespaces.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/JSON.h"

#include <map>
#include <string>
#include <vector>

namespace oc::frontend {

struct ImportOptions {
  /// Sizes for the inputs' named dimensions.
  std::map<std::string, int64_t> dims;
  /// Whole shapes for inputs, by name, with -1 for a dynamic size.
  std::map<std::string, std::vector<int64_t>> shapes;
  /// For inputs in `shapes`, a name or "" for each axis.
  std::map<std::string, std::vector<std::string>> sizeNames;
  /// The inputs with a default that a call may give.
  std::vector<std::string> overrides;
  /// If there are any, the tensors at which the model is to end.
  std::vector<std::string> outputs;
  /// Where external data may lie, beside the model's own folder.
  std::vector<std::string> dataFolders;
  /// The declarations of the operators that the program supplies.
  std::vector<std::string> operators;
  /// The outputs and inputs that a context keeps, as `OUTPUT=INPUT` patterns.
  std::vector<std::string> states;
  /// Goes on after a node is refused, to report the others too.
  bool findsAll = false;
};

struct ImportedModel {
  /// A module with one function, or null after diagnostics have been reported.
  OwningOpRef<ModuleOp> module;
  /// The files of external data that the model uses.
  std::vector<std::string> dataFiles;
};

/// Prints a line for each supported operator: its name, its first opset and its
/// limits, with tabs between them.
void printOperators(raw_ostream &os);

/// What `--list-inputs` prints, which needs no import. It throws a
/// `std::runtime_error` for a file that cannot be read.
llvm::json::Object readDeclarations(StringRef path);

/// Large weights are not read: the module refers to the files that hold them.
ImportedModel importModel(StringRef path, const ImportOptions &options,
                          MLIRContext &context);

} // namespace oc::frontend

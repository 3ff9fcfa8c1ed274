// Compiles models from C++. Link with the CMake target `OnnxCompile::compiler`.
//
// A model is an ONNX file, binary or text (`.onnxtxt`), or saved IR (`.mlir`).
// Both functions throw `Error` for one that they refuse, and may be called from
// several threads at once.

#pragma once

#include "onnx_compile/session.h"

#include <map>

namespace onnx_compile {

/// What the factors of a product with weights are rounded to.
enum class Precision : uint8_t { F32, BF16 };

struct CompileOptions {
  /// "host", a level such as "x86-64-v3", or several of them with commas.
  std::string cpu = "host";
  /// Without this the code is scalar and unfused, as with `-O0`.
  bool optimize = true;
  /// Fixes the sizes of the inputs' named dimensions.
  std::map<std::string, int64_t> dims;
  /// Gives the whole shapes of inputs, by name. A size of -1 is dynamic.
  std::map<std::string, std::vector<int64_t>> shapes;
  /// The library exports `<name>_model`. The default is made from its file
  /// name.
  std::string name;
  /// Allows Winograd's form of 3x3 convolutions, which rounds differently.
  bool winograd = true;
  /// As for `--target`, such as "aarch64-linux-gnu". By default `cpu` decides.
  std::string target;
  /// If there are any, the tensors at which the model is to end.
  std::vector<std::string> outputs;
  /// Where external data may lie, beside the model's own folder.
  std::vector<std::string> dataFolders;
  /// The operators that the program supplies, each declared as for
  /// `--operator`: "com.example.Scale(x) -> x".
  std::vector<std::string> operators;
  /// For inputs in `shapes`, a name or "" for each axis. Only dynamic ones have
  /// names.
  std::map<std::string, std::vector<std::string>> sizeNames;
  /// Inputs with a default that become optional, and not constants.
  std::vector<std::string> overrides;
  /// The outputs that a context keeps as its next call's inputs, each as for
  /// `--state`: "present.*=past.*".
  std::vector<std::string> states;
  /// With `BF16` the weights take half the room, and results are less exact.
  Precision precision = Precision::F32;
  /// What named dimensions will usually be. This steers speed, and fixes none.
  std::map<std::string, int64_t> typicalDims;
};

/// Writes `library`, and beside it a C header whose name ends in `.h`. It is
/// static if its name ends in `.a` or `.o`. A `.dll` also gets its import
/// library, and a `.wasm` a loader in place of the header. After a failure all
/// these files are as they were.
void compile(const std::filesystem::path &model,
             const std::filesystem::path &library,
             const CompileOptions &options = {});

/// Compiles into this process.
Model jit(const std::filesystem::path &model,
          const CompileOptions &options = {});

} // namespace onnx_compile

// An ONNX file, and the places where its tensors' bytes lie.

#pragma once

#include "dialects/Namespaces.h"

#include "mlir/IR/BuiltinAttributeInterfaces.h"
#include "llvm/ADT/StringMap.h"

#include <memory>
#include <set>
#include <string>

namespace onnx {
class ModelProto;
class SparseTensorProto;
class TensorProto;
} // namespace onnx

namespace oc::frontend {

class ConstantStrings;

class ModelFile {
public:
  /// Reads the text form if `path` ends in `.onnxtxt` or `.onnxtext`, and the
  /// binary form otherwise. External data may also lie under `dataFolders`.
  ModelFile(StringRef path, ArrayRef<std::string> dataFolders);
  ~ModelFile();

  const onnx::ModelProto &getModel() const { return *model; }
  /// Its initializers must stay as they are.
  onnx::ModelProto &getMutableModel() { return *model; }

  /// Reads a tensor of this model, whose data may be external.
  TypedAttr readTensor(const onnx::TensorProto &tensor, MLIRContext &context,
                       ConstantStrings &strings) const;

  TypedAttr readTensor(const onnx::SparseTensorProto &tensor,
                       MLIRContext &context, ConstantStrings &strings) const;
  /// The files of external data that have been read so far.
  const std::set<std::string> &getDataFiles() const { return dataFiles; }

private:
  struct Span {
    uint64_t offset, length;
  };

  void parseBinary(StringRef bytes);
  void parseText(StringRef text);
  std::string resolveExternal(StringRef location) const;
  TypedAttr readExternal(const onnx::TensorProto &tensor,
                         RankedTensorType type) const;

  std::string path;
  ArrayRef<std::string> dataFolders;
  std::unique_ptr<onnx::ModelProto> model;

  /// Raw data that was left in the file.
  DenseMap<const onnx::TensorProto *, Span> rawData;
  mutable std::set<std::string> dataFiles;
};

} // namespace oc::frontend

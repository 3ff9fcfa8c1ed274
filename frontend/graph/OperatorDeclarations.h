// What the compiler is told about the operators that a program supplies:
//
//   declaration ::= name (`(` tensors? `)`)? (`->` tensors)?
//   tensors     ::= tensor (`,` tensor)*
//   tensor      ::= name (`[` (size (`,` size)*)? `]`)?
//   size        ::= `?` | `...` | a formula as in `DimSyntax.h`
//
// `docs/custom-operators.md` says what they mean.

#pragma once

#include "dialects/symbolic/Dim.h"

#include "llvm/ADT/StringMap.h"

namespace onnx {
class NodeProto;
} // namespace onnx

namespace oc::frontend {

struct DeclaredSize {
  enum Kind : uint8_t { Any, Ellipsis, Formula } kind;
  /// Each of its names is a `Dim::size`.
  nn::Dim formula;
};

struct DeclaredTensor {
  /// An input's own name. A result has that of an input or an element type.
  std::string name;
  /// At most one is an ellipsis.
  std::optional<std::vector<DeclaredSize>> sizes;
};

struct OperatorDeclaration {
  std::vector<DeclaredTensor> inputs, results;
};

/// "com.example.Blur", or just the type in ONNX's own domain.
std::string operatorName(const onnx::NodeProto &node);

/// The element type that numpy calls `name`, or null.
Type findNumpyType(StringRef name, MLIRContext &context);

class OperatorDeclarations {
public:
  /// Refuses a text that is no declaration, and two for one operator.
  OperatorDeclarations(ArrayRef<std::string> texts, MLIRContext &context);

  /// Null unless the node's operator is declared.
  const OperatorDeclaration *find(const onnx::NodeProto &node) const;

private:
  llvm::StringMap<OperatorDeclaration> declarations;
};

} // namespace oc::frontend

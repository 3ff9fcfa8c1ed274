// An ONNX node as a converter sees it. Every accessor checks what it returns,
// and refuses the model otherwise.

#pragma once

#include "frontend/Builder.h"

#include "llvm/ADT/StringSet.h"

namespace onnx {
class AttributeProto;
class NodeProto;
} // namespace onnx

namespace oc::frontend {

class ModelFile;

class Node {
public:
  Node(const onnx::NodeProto &proto, int64_t opset, ArrayRef<Tensor> inputs,
       const ModelFile &file, Builder &builder);

  /// The operator, such as "Conv".
  StringRef type() const;
  int64_t opset() const { return version; }

  Tensor input(size_t number);
  /// An input that must be of a floating-point type and have `minRank` axes.
  Tensor floatInput(size_t number, int64_t minRank = 0);
  /// Null if the input is omitted.
  Tensor optionalInput(size_t number);
  /// All inputs, of which there is at least one.
  SmallVector<Tensor> inputs();

  bool has(StringRef attribute) const;
  /// Without a fallback an attribute is required.
  int64_t integer(StringRef attribute, std::optional<int64_t> fallback = {});
  bool flag(StringRef attribute, bool fallback = false);
  float real(StringRef attribute, std::optional<float> fallback = {});
  StringRef text(StringRef attribute);
  /// One of `choices`, of which the first is the default.
  StringRef choice(StringRef attribute, ArrayRef<StringRef> choices);
  /// Empty if the attribute is absent.
  Axes integers(StringRef attribute);
  SmallVector<float> reals(StringRef attribute);
  SmallVector<StringRef> texts(StringRef attribute);
  Tensor tensor(StringRef attribute);
  /// An axis of `x`, counted from the front.
  int64_t axis(StringRef attribute, Tensor x,
               std::optional<int64_t> fallback = {});
  /// Accepts an attribute that cannot change the result.
  void ignore(StringRef attribute) { used.insert(attribute); }

  /// A list that was an attribute until it became an input in opset `since`.
  /// Empty if it is absent.
  Shape integerList(StringRef attribute, size_t number, int64_t since);
  /// Such a list of axes, which must be known at compile time. They are made
  /// non-negative for `rank`, or with `areNew` for that rank plus their count.
  Axes axisList(size_t number, int64_t since, int64_t rank,
                bool areNew = false);

  size_t outputCount() const { return results.size(); }
  bool wantsOutput(size_t number) const;
  void setOutput(Tensor value, size_t number = 0);

  /// Returns the outputs. Refuses if the converter left an attribute or input
  /// unread, or an output unset, since the result might then be wrong.
  ArrayRef<Tensor> finish();

private:
  const onnx::AttributeProto *find(StringRef attribute, int type,
                                   bool required);

  const onnx::NodeProto &proto;
  int64_t version;
  ArrayRef<Tensor> operands;
  const ModelFile &file;
  Builder &builder;
  SmallVector<Tensor> results;
  llvm::StringSet<> used;
  size_t usedInputs = 0;
};

/// Counts each of `axes` from the front, and refuses repeats and strays.
Axes normalizeAxes(ArrayRef<int64_t> axes, int64_t rank);

} // namespace oc::frontend

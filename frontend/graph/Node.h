// An ONNX node as a converter sees it. Every accessor checks what it returns,
// and refuses the model otherwise.

#pragma once

#include "frontend/builder/AxisList.h"
#include "frontend/builder/OnnxValue.h"

#include "llvm/ADT/StringSet.h"

namespace onnx {
class AttributeProto;
class GraphProto;
class NodeProto;
class TypeProto;
} // namespace onnx

namespace oc::frontend {

class GraphImporter;

class Node {
public:
  Node(const onnx::NodeProto &proto, int64_t opset, ArrayRef<OnnxValue> inputs,
       GraphImporter &scope);

  /// The operator, such as "Conv".
  StringRef type() const { return operatorName; }
  /// The node's name or, if it has none, that of its first output.
  std::string name() const;
  int64_t opset() const { return version; }

  Tensor input(size_t number);
  /// An input that must be of a floating-point type and have `minRank` axes.
  Tensor floatInput(size_t number, int64_t minRank = 0);
  Tensor stringInput(size_t number);
  /// Null if the input is omitted.
  Tensor optionalInput(size_t number);
  /// All inputs, of which there is at least one.
  SmallVector<Tensor> inputs();

  size_t inputCount() const { return operands.size(); }
  /// An input of any kind or rank, which is false if it is omitted. For all
  /// other accessors, a node is converted once for each rank of an input.
  OnnxValue datum(size_t number);
  OnnxValue requiredDatum(size_t number) {
    return datum(number) ? datum(number) : input(number);
  }
  Sequence sequenceInput(size_t number);
  /// A map or a sequence of maps, which all other accessors refuse.
  Map mapInput(size_t number);
  bool isMapInput(size_t number) const {
    return number < operands.size() && operands[number].map;
  }

  bool has(StringRef attribute) const;
  /// True if the attribute is a list of numbers or strings, and has none.
  bool isEmptyList(StringRef attribute) const;
  /// Without a fallback an attribute is required.
  int64_t integer(StringRef attribute, std::optional<int64_t> fallback = {});
  bool flag(StringRef attribute, bool fallback = false);
  /// A flag that must be 0 or 1.
  bool strictFlag(StringRef attribute, bool fallback = false);
  float real(StringRef attribute, std::optional<float> fallback = {});
  StringRef text(StringRef attribute);
  /// One of `choices`, of which the first is the default.
  StringRef choice(StringRef attribute, ArrayRef<StringRef> choices);
  /// Empty if the attribute is absent.
  Axes integers(StringRef attribute);
  SmallVector<float> reals(StringRef attribute);
  SmallVector<StringRef> texts(StringRef attribute);
  Tensor tensor(StringRef attribute);
  /// The element type that an attribute names.
  Type elementType(StringRef attribute, Type fallback = {});
  const onnx::TypeProto &typeProto(StringRef attribute);
  const onnx::GraphProto &graph(StringRef attribute);
  /// An axis of `x`, counted from the front.
  int64_t axis(StringRef attribute, Tensor x,
               std::optional<int64_t> fallback = {});
  /// Accepts an attribute that cannot change the result.
  void ignore(StringRef attribute) { used.insert(attribute); }

  /// A list that was an attribute until it became an input in opset `since`.
  /// Empty if it is absent.
  Shape integerList(StringRef attribute, size_t number, int64_t since);
  /// Such a list of axes of `rank`, or with `areNew` of that plus their count.
  AxisList axisList(size_t number, int64_t since, int64_t rank,
                    bool areNew = false);

  /// Runs the graph in an attribute.
  OnnxValues call(StringRef attribute, ArrayRef<OnnxValue> arguments);
  /// Gives the outputs from one of two graphs.
  void branch(const Dim &condition, StringRef ifTrue, StringRef ifFalse);
  /// Gives the outputs by the function with which ONNX defines the operator.
  void expand();
  /// The first output of a standard operator on other inputs, with the node's
  /// attributes. It sets the node's outputs too.
  Tensor convertAs(StringRef type, int64_t opset, ArrayRef<Tensor> inputs);

  size_t outputCount() const { return results.size(); }
  bool wantsOutput(size_t number) const;
  void setOutput(OnnxValue value, size_t number = 0);

  /// Gives the outputs. Refuses if the converter left an attribute or
  /// input unread, or an output unset, since the result might then be wrong.
  OnnxValues finish();

private:
  const onnx::AttributeProto *find(StringRef attribute, int type,
                                   bool required);

  const onnx::NodeProto &proto;
  int64_t version;
  StringRef operatorName;
  ArrayRef<OnnxValue> operands;
  GraphImporter &scope;
  GraphBuilder &builder;
  OnnxValues results;
  llvm::StringSet<> used;
  size_t usedInputs = 0;
};

} // namespace oc::frontend

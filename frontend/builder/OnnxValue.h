// What an ONNX value is to the importer: a tensor or a sequence of them, either
// of which may be optional, or maps. The dialect has only tensors.

#pragma once

#include "frontend/builder/VaryingTensor.h"

namespace oc::frontend {

struct Sequence {
  /// A set of ranks, with a bit for each.
  using Ranks = uint64_t;
  static Ranks only(int64_t rank) { return Ranks(1) << rank; }

  static Sequence of(Type element, ArrayRef<Tensor> items);
  Dim length() const { return items ? std::ssize(*items) : shapes.size(0); }
  /// The same sequence without `items`.
  Sequence packed(GraphBuilder &b) const;

  Type element;
  /// Those that its tensors may have.
  Ranks ranks = 0;
  /// The tensors, if their number is known at compile time.
  std::optional<Tensors> items;
  /// Otherwise they are packed, as `OC_ELEMENTS` and `OC_SHAPES` describe.
  Tensor elements, shapes;
  /// Where each tensor starts in `elements`, and where the last one ends.
  Tensor offsets;
};

/// A map, or a sequence of maps that all have the same keys.
struct Map {
  bool isSequence() const { return values.rank() == 2; }

  /// A vector of `i64` or of strings.
  Tensor keys;
  /// A vector with a value for each key, or a matrix with such a row for each
  /// map of the sequence.
  Tensor values;
};

/// Where a value is passed as tensors. Only control flow passes a sequence's
/// offsets, before its shapes. A tensor of varying rank is its elements there,
/// and for each case an empty tensor whose other sizes are the case's integers.
enum class Crossing : uint8_t { Boundary, ControlFlow };

/// The default value is an omitted input.
struct OnnxValue {
  OnnxValue(Tensor tensor = {}) : tensor(tensor) {}
  OnnxValue(Sequence sequence) : sequence(std::move(sequence)) {}
  OnnxValue(VaryingTensor varying) : varying(std::move(varying)) {}
  OnnxValue(Map map) : map(map) {}
  explicit operator bool() const {
    return tensor || sequence || varying || map;
  }
  Type elementType() const;
  /// "an optional sequence of f32"
  std::string describe() const;

  /// A tensor of fixed or varying rank, as the latter.
  VaryingTensor asVarying() const {
    return varying ? *varying : VaryingTensor(tensor);
  }
  /// Has the node that reads it converted once for each rank.
  void requireFixedRank() const {
    if (varying)
      throw NeedsCases(varying->conditions());
  }
  /// The value without the ranks that it cannot have here. With one left, it is
  /// a plain tensor.
  OnnxValue narrowed(GraphBuilder &b) const;

  /// The tensors that stand for this value in control flow and at the model's
  /// boundary, as `OcForm` describes.
  Tensors flatten(GraphBuilder &b,
                  Crossing crossing = Crossing::Boundary) const;
  /// A value of this one's kind, from the first of `parts`, which it consumes.
  OnnxValue unflatten(GraphBuilder &b, ArrayRef<Tensor> &parts,
                      Crossing crossing = Crossing::Boundary) const;

  Tensor tensor;
  std::optional<Sequence> sequence;
  std::optional<VaryingTensor> varying;
  /// It is never optional.
  std::optional<Map> map;
  /// For an optional, whether it has a value. If not, the rest must not be
  /// read.
  std::optional<Dim> presence;
};

using OnnxValues = SmallVector<OnnxValue, 1>;

} // namespace oc::frontend

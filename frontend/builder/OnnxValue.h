// What an ONNX value is to the importer: a tensor or a sequence of them, either
// of which may be optional. The dialect has only tensors.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

struct Sequence {
  /// Values of `rank` for a sequence that has had no tensor yet, and for one
  /// whose tensors may differ.
  static constexpr int64_t noRank = -1, anyRank = -2;
  static int64_t joinRanks(int64_t a, int64_t b);

  static Sequence of(Type element, ArrayRef<Tensor> items);
  Dim length() const { return items ? std::ssize(*items) : shapes.size(0); }
  /// The same sequence without `items`.
  Sequence packed(GraphBuilder &b) const;

  Type element;
  int64_t rank = anyRank;
  /// The tensors, if their number is known at compile time.
  std::optional<Tensors> items;
  /// Otherwise they are packed, as `OC_ELEMENTS` and `OC_SHAPES` describe.
  Tensor elements, shapes;
  /// Where each tensor starts in `elements`, and where the last one ends.
  Tensor offsets;
};

/// Where a value is passed as tensors. Only control flow passes a sequence's
/// offsets, before its shapes.
enum class Crossing : uint8_t { Boundary, ControlFlow };

/// The default value is an omitted input.
struct OnnxValue {
  OnnxValue(Tensor tensor = {}) : tensor(tensor) {}
  OnnxValue(Sequence sequence) : sequence(std::move(sequence)) {}
  explicit operator bool() const { return tensor || sequence; }
  /// "an optional sequence of f32"
  std::string describe() const;

  /// The tensors that stand for this value in control flow and at the model's
  /// boundary, as `OcForm` describes.
  Tensors flatten(GraphBuilder &b,
                  Crossing crossing = Crossing::Boundary) const;
  /// A value of this one's kind, from the first of `parts`, which it consumes.
  OnnxValue unflatten(GraphBuilder &b, ArrayRef<Tensor> &parts,
                      Crossing crossing = Crossing::Boundary) const;

  Tensor tensor;
  std::optional<Sequence> sequence;
  /// For an optional, whether it has a value. If not, the rest must not be
  /// read.
  std::optional<Dim> presence;
};

using OnnxValues = SmallVector<OnnxValue, 1>;

} // namespace oc::frontend

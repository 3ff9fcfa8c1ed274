// The matrices of a mixture of experts, in each form that MoE and QMoE store.

#pragma once

#include "frontend/graph/Node.h"

#include <functional>

namespace oc::frontend {

/// Multiplies f32 rows by one expert's matrix, and reads no other's.
using ExpertProduct = std::function<Tensor(Tensor rows, const Dim &expert)>;

/// The projections are numbered from 0, for the operators' fc1 to fc3.
class ExpertWeights {
public:
  /// `input` has the rows that are to be multiplied. With `isFused`, the first
  /// projection has two columns for each row of the second.
  ExpertWeights(Node &node, GraphBuilder &b, Tensor input, bool isFused);

  bool has(size_t projection) const { return bool(stacks[projection]); }
  /// The product includes the bias.
  ExpertProduct read(size_t projection);
  /// True for integers that all have 2, 4 or 8 bits, and are in no GPU's order.
  bool arePlainIntegers() const {
    return form == Form::Integers && bits[0] == bits[1] && bits[0] != 3 &&
           !isSwapped;
  }

  Dim experts, width;

private:
  enum class Form : uint8_t { Floats, Integers, Float4, Float8 };
  /// A projection's inputs, for some or all of the experts.
  struct Stored {
    Tensor weights, scales, zeros, factors;
  };

  void readForm();
  Dim depthOf(size_t projection) const;
  Dim columnsOf(size_t projection) const;
  /// That of `[experts, columns, depth]` or its swapped form, in elements.
  Shape storedShape(size_t projection, bool swapped) const;
  Stored readStored(size_t projection);
  ExpertProduct prepare(size_t projection, const Stored &stored);
  ExpertProduct prepareIntegers(size_t projection, const Stored &stored);
  ExpertProduct prepareFloat4(size_t projection, const Stored &stored);
  ExpertProduct prepareFloat8(size_t projection, const Stored &stored);

  Node &node;
  GraphBuilder &b;
  bool isFused;
  Form form = Form::Floats;
  std::array<Tensor, 3> stacks;
  std::array<int64_t, 3> bits{8, 8, 8};
  /// The rows in a block, or 0 without blocks.
  int64_t block = 0;
  /// Whether the codes are in the order that goes with the swapped shape:
  /// CUDA's for integers, and by rows for floats of 4 bits.
  bool isSwapped = false;
  bool allowsBytes = false;
  Dim inner;
};

} // namespace oc::frontend

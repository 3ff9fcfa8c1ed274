// What branches and loops share: how values pass into and out of their bodies.

#pragma once

#include "frontend/builder/OnnxValue.h"

namespace oc::frontend {

Tensors flattenAll(GraphBuilder &b, ArrayRef<OnnxValue> values);
OnnxValues unflattenAll(GraphBuilder &b, ArrayRef<OnnxValue> kinds,
                        ArrayRef<Tensor> parts);
Tensors tensorsOf(ValueRange values);

/// Makes two values of one kind, so that either can stand in the other's place.
/// Returns true if that changes the first.
bool reconcile(OnnxValue &a, OnnxValue &b);

/// The integers that an op carries: each one's name and its two values, which
/// are those of the two sides, or the first and the next.
struct Carried {
  Dim add(GraphBuilder &b, const Dim &first, const Dim &second);

  SmallVector<Attribute> names;
  std::array<Shape, 2> values;
};

/// Ends a body.
void leave(GraphBuilder &b, ArrayRef<Tensor> tensors, ArrayRef<Dim> values);

} // namespace oc::frontend

#include "frontend/builder/Crossing.h"

namespace oc::frontend {

Tensors flattenAll(GraphBuilder &b, ArrayRef<OnnxValue> values) {
  Tensors parts;
  for (const OnnxValue &value : values)
    parts.append(value.flatten(b, Crossing::ControlFlow));
  return parts;
}

OnnxValues unflattenAll(GraphBuilder &b, ArrayRef<OnnxValue> kinds,
                        ArrayRef<Tensor> parts) {
  OnnxValues values;
  for (const OnnxValue &kind : kinds)
    values.push_back(kind.unflatten(b, parts, Crossing::ControlFlow));
  return values;
}

Tensors tensorsOf(ValueRange values) {
  return llvm::map_to_vector(values, [](Value value) { return Tensor(value); });
}

bool reconcile(OnnxValue &a, OnnxValue &b) {
  if (!a || !b)
    refuse("a value that passes through control flow is missing");
  if (bool(a.sequence) != bool(b.sequence) ||
      a.elementType() != b.elementType() ||
      ((a.map || b.map) && a.describe() != b.describe()))
    refuse("a value is {0} on one path and {1} on another", a.describe(),
           b.describe());
  if (a.map)
    return false;
  bool changes = b.presence && !a.presence;
  if (a.presence || b.presence) {
    a.presence = a.presence.value_or(1);
    b.presence = b.presence.value_or(1);
  }
  if (a.sequence && b.sequence) {
    Sequence::Ranks all = b.sequence->ranks |= a.sequence->ranks;
    changes |= std::exchange(a.sequence->ranks, all) != all;
  } else if (a.varying || b.varying || a.tensor.rank() != b.tensor.rank()) {
    VaryingTensor first = a.asVarying(), second = b.asVarying();
    changes |= first.addRanksOf(second);
    second.addRanksOf(first);
    a.varying = first;
    b.varying = second;
    a.tensor = b.tensor = {};
  }
  return changes;
}

Dim Carried::add(GraphBuilder &b, const Dim &first, const Dim &second) {
  names.push_back(b.ops().getStringAttr(b.newSymbol()));
  values[0].push_back(first);
  values[1].push_back(second);
  return Dim::data(cast<StringAttr>(names.back()));
}

void leave(GraphBuilder &b, ArrayRef<Tensor> tensors, ArrayRef<Dim> values) {
  nn::ExitOp::create(b.ops(), b.getLocation(),
                     llvm::to_vector_of<Value>(tensors), b.dimsAttr(values));
}

} // namespace oc::frontend

#include "frontend/builder/OnnxValue.h"

namespace oc::frontend {

Sequence Sequence::of(Type element, ArrayRef<Tensor> items) {
  Sequence sequence{element, /*ranks=*/0, Tensors(items)};
  for (Tensor item : items) {
    if (item.elementType() != element)
      refuse("a sequence of {0} cannot hold a tensor of {1}", element,
             item.elementType());
    sequence.ranks |= only(item.rank());
  }
  return sequence;
}

Sequence Sequence::packed(GraphBuilder &b) const {
  if (!items)
    return *this;
  // Room for every rank keeps the width from changing in a loop.
  int64_t width = llvm::bit_width(ranks >> 1);
  Tensors parts{b.full(Dim(0), element, 0)};
  Shape sizes, starts{0};
  for (Tensor item : *items) {
    parts.push_back(b.flatten(item));
    starts.push_back(starts.back() + item.numElements());
    sizes.append(item.shape());
    sizes.append(width - item.rank(), -1);
  }
  return {element,
          ranks,
          std::nullopt,
          b.concat(parts, 0),
          b.integers(sizes, {length(), width}, b.int64Type()),
          b.vectorOf(starts)};
}

Type OnnxValue::elementType() const {
  if (map)
    return map->values.elementType();
  return sequence ? sequence->element : asVarying().elements.elementType();
}

OnnxValue OnnxValue::narrowed(GraphBuilder &b) const {
  if (!varying)
    return *this;
  VaryingTensor rest(varying->elements, {});
  for (size_t number : findOpenCases(b, varying->conditions()))
    rest.cases.push_back(varying->cases[number]);
  OnnxValue result = rest;
  if (rest.cases.size() == 1)
    result = b.reshape(rest.elements, rest.cases.front().shape);
  result.presence = presence;
  return result;
}

std::string OnnxValue::describe() const {
  if (map)
    return llvm::formatv(
        "a {0} from {1} to {2}", map->isSequence() ? "sequence of maps" : "map",
        nameOfType(map->keys.elementType()), nameOfType(elementType()));
  return llvm::formatv("{0} {1} of {2}", presence ? "an optional" : "a",
                       sequence ? "sequence" : "tensor",
                       nameOfType(elementType()));
}

Tensors OnnxValue::flatten(GraphBuilder &b, Crossing crossing) const {
  if (map)
    return {map->values, map->keys};
  Tensors parts{tensor};
  if (varying && crossing == Crossing::Boundary) {
    VaryingTensor whole = *varying;
    if (presence) {
      whole.elements = b.broadcast(whole.elements,
                                   nn::join(*presence, whole.elements.shape()));
      for (VaryingTensor::Case &own : whole.cases)
        own.shape.insert(own.shape.begin(), *presence);
    }
    return {whole.padded(b)};
  }
  if (varying) {
    parts = {b.flatten(varying->elements)};
    for (const auto &[holds, shape] : varying->cases)
      parts.push_back(
          b.full(nn::join({0, nn::max(holds, 0)}, shape), b.boolType(), 0));
  }
  if (sequence) {
    Sequence whole = sequence->packed(b);
    parts = {whole.elements, whole.shapes};
    if (crossing == Crossing::ControlFlow)
      parts.insert(parts.begin() + 1, whole.offsets);
  }
  if (presence)
    parts.back() =
        b.broadcast(parts.back(), nn::join(*presence, parts.back().shape()));
  return parts;
}

/// The offsets of tensors with these shapes, which are filled up with -1.
static Tensor addUpSizes(GraphBuilder &b, Tensor shapes) {
  Tensor sizes = b.reduce(nn::Reduction::Product, b.abs(shapes), 1);
  Tensor ends =
      b.create<nn::ScanOp>(nn::Reduction::Sum, b.insertAxis(sizes, 0));
  return b.pad(b.flatten(ends), 0, 1, 0);
}

/// 1 if `size` is not 0. A condition stays as it is, so that it can be known.
static Dim asCondition(const Dim &size) {
  return size.bounds().high <= 1 ? size : nn::isLess(0, size);
}

OnnxValue OnnxValue::unflatten(GraphBuilder &b, ArrayRef<Tensor> &parts,
                               Crossing crossing) const {
  if (map) {
    Tensor values = parts.consume_front(), keys = parts.consume_front();
    return Map{b.requireLength(keys, values.size(-1), "the map's keys"),
               values};
  }
  size_t count = varying                          ? 1 + varying->cases.size()
                 : !sequence                      ? 1
                 : crossing == Crossing::Boundary ? 2
                                                  : 3;
  Tensors own(parts.take_front(count));
  parts = parts.drop_front(count);
  Tensor &last = own.back();
  OnnxValue result;
  if (presence) {
    result.presence = nn::isLess(0, last.size(0));
    last =
        *result.presence == 0
            ? b.full(ArrayRef(last.shape()).drop_front(), last.elementType(), 0)
            : b.reshape(last, ArrayRef(last.shape()).drop_front());
  }
  if (varying) {
    VaryingTensor &unpacked =
        result.varying.emplace(own.front(), ArrayRef<VaryingTensor::Case>());
    for (Tensor sizes : llvm::drop_begin(own))
      unpacked.cases.push_back({asCondition(sizes.size(1)),
                                Shape(ArrayRef(sizes.shape()).drop_front(2))});
  } else if (sequence) {
    Tensor offsets =
        crossing == Crossing::ControlFlow
            ? own[1]
            : addUpSizes(b,
                         b.slice(last, 0, 0,
                                 last.size(0) * result.presence.value_or(1)));
    result.sequence = Sequence{sequence->element,
                               sequence->ranks,
                               std::nullopt,
                               own.front(),
                               last,
                               offsets};
  } else {
    result.tensor = last;
  }
  return result;
}

} // namespace oc::frontend

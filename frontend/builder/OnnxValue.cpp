#include "frontend/builder/OnnxValue.h"

namespace oc::frontend {

int64_t Sequence::joinRanks(int64_t a, int64_t b) {
  if (a == noRank || b == noRank)
    return a == noRank ? b : a;
  return a == b ? a : anyRank;
}

Sequence Sequence::of(Type element, ArrayRef<Tensor> items) {
  Sequence sequence{element, noRank, Tensors(items)};
  for (Tensor item : items) {
    if (item.elementType() != element)
      refuse("a sequence of {0} cannot hold a tensor of {1}", element,
             item.elementType());
    sequence.rank = joinRanks(sequence.rank, item.rank());
  }
  return sequence;
}

Sequence Sequence::packed(GraphBuilder &b) const {
  if (!items)
    return *this;
  // A known rank keeps the width from changing in a loop.
  int64_t width = std::max<int64_t>(rank, 0);
  for (Tensor item : *items)
    width = std::max(width, item.rank());
  Tensors parts{b.full(Dim(0), element, 0)};
  Shape sizes, starts{0};
  for (Tensor item : *items) {
    parts.push_back(b.flatten(item));
    starts.push_back(starts.back() + item.numElements());
    sizes.append(item.shape());
    sizes.append(width - item.rank(), -1);
  }
  return {element,
          rank,
          std::nullopt,
          b.concat(parts, 0),
          b.integers(sizes, {length(), width}, b.int64Type()),
          b.vectorOf(starts)};
}

std::string OnnxValue::describe() const {
  return llvm::formatv("{0} {1} of {2}", presence ? "an optional" : "a",
                       sequence ? "sequence" : "tensor",
                       sequence ? sequence->element : tensor.elementType());
}

Tensors OnnxValue::flatten(GraphBuilder &b, Crossing crossing) const {
  Tensors parts{tensor};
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

OnnxValue OnnxValue::unflatten(GraphBuilder &b, ArrayRef<Tensor> &parts,
                               Crossing crossing) const {
  OnnxValue result;
  Tensor first = parts.consume_front(),
         offsets = sequence && crossing == Crossing::ControlFlow
                       ? parts.consume_front()
                       : Tensor(),
         last = sequence ? parts.consume_front() : first;
  if (presence) {
    result.presence = nn::isLess(0, last.size(0));
    last =
        *result.presence == 0
            ? b.full(ArrayRef(last.shape()).drop_front(), last.elementType(), 0)
            : b.reshape(last, ArrayRef(last.shape()).drop_front());
  }
  if (sequence && !offsets)
    offsets = addUpSizes(
        b, b.slice(last, 0, 0, last.size(0) * result.presence.value_or(1)));
  if (sequence)
    result.sequence = Sequence{
        sequence->element, sequence->rank, std::nullopt, first, last, offsets};
  else
    result.tensor = last;
  return result;
}

} // namespace oc::frontend

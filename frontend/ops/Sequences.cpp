// Sequences and optionals. A sequence whose tensors are known at compile time
// costs nothing, and any other is packed.

#include "frontend/builder/ControlFlow.h"
#include "frontend/file/ElementTypes.h"
#include "frontend/graph/Registry.h"

#include "onnx/onnx_pb.h"

namespace oc::frontend {

/// Counts a position from the front. It must be below the length plus `beyond`.
static Dim resolvePosition(GraphBuilder &b, const Sequence &sequence,
                           const Dim &position, int64_t beyond) {
  Dim length = sequence.length();
  b.require(
      nn::isLess(-length - 1, position) * nn::isLess(position, length + beyond),
      "position {} is outside a sequence of length {}", {position, length});
  return b.abbreviate(position + nn::isLess(position, 0) * length);
}

/// Where a tensor of a packed sequence starts. A caller may have given the
/// shapes.
static Dim offsetOf(GraphBuilder &b, const Sequence &sequence,
                    const Dim &position) {
  Dim offset = b.readIntegers(b.pick(sequence.offsets, 0, position)).front();
  b.require(nn::isLess(-1, offset) *
                nn::isLess(offset, sequence.elements.size(0) + 1),
            "a sequence has fewer elements than its shapes say");
  return nn::max(offset, 0);
}

/// The ranks in the set, from the greatest down.
static Axes listRanks(Sequence::Ranks ranks) {
  Axes all;
  for (int64_t rank = llvm::bit_width(ranks) - 1; rank >= 0; --rank)
    if (ranks & Sequence::only(rank))
      all.push_back(rank);
  return all;
}

static OnnxValue itemAt(GraphBuilder &b, Sequence sequence,
                        const Dim &position) {
  if (sequence.items && position.isConstant())
    return (*sequence.items)[position.getOffset()];
  Axes ranks = listRanks(sequence.ranks);
  if (ranks.empty())
    refuse("the sequence is empty");
  sequence = sequence.packed(b);
  Tensor row = b.pad(b.pick(sequence.shapes, 0, position), 0, 0, ranks.front(),
                     b.index(-1));
  Dim rank =
      b.readIntegers(b.sum(b.cast(b.lessEqual(0.0, row), b.int64Type()), 0))[0];
  Shape sizes = b.readShape(b.abs(b.slice(row, 0, 0, ranks.front())));
  SmallVector<VaryingTensor::Case, 0> cases;
  Dim isExpected;
  for (int64_t own : ranks) {
    cases.push_back({nn::isLess(0, nn::isEqual(rank, own)),
                     Shape(ArrayRef(sizes).take_front(own))});
    isExpected += cases.back().holds;
  }
  b.require(isExpected, "a tensor in the sequence has {} axes, and not {}",
            {rank, StringRef(llvm::formatv(
                                 "{0:$[ or ]}",
                                 llvm::make_range(ranks.begin(), ranks.end()))
                                 .str())});
  Dim offset = offsetOf(b, sequence, position), count = nn::product(sizes);
  b.require(nn::isLess(offset + count, sequence.elements.size(0) + 1),
            "a sequence has fewer elements than its shapes say");
  return OnnxValue(
             VaryingTensor(b.slice(sequence.elements, 0, offset, count), cases))
      .narrowed(b);
}

/// Replaces `removed` tensors from `position` on by `added`.
static Sequence splice(GraphBuilder &b, Sequence sequence, const Dim &position,
                       int64_t removed, ArrayRef<Tensor> added) {
  Sequence middle = Sequence::of(sequence.element, added);
  if (sequence.items && position.isConstant()) {
    Tensor *first = sequence.items->begin() + position.getOffset();
    sequence.items->insert(sequence.items->erase(first, first + removed),
                           added.begin(), added.end());
    return Sequence::of(sequence.element, *sequence.items);
  }
  sequence = sequence.packed(b);
  middle = middle.packed(b);
  auto replace = [&](Tensor whole, const Dim &from, const Dim &to,
                     Tensor part) {
    return b.concat({b.slice(whole, 0, 0, from), part,
                     b.slice(whole, 0, to, nn::max(whole.size(0) - to, 0))},
                    0);
  };
  auto offsetAt = [&](const Dim &place) {
    return place == sequence.length() ? sequence.elements.size(0)
                                      : offsetOf(b, sequence, place);
  };
  Dim width = nn::max(sequence.shapes.size(1), middle.shapes.size(1));
  auto widened = [&](Tensor shapes) {
    return b.pad(shapes, 1, 0, width - shapes.size(1), b.index(-1));
  };
  Dim from = offsetAt(position), to = offsetAt(position + removed);
  auto shifted = [&](Tensor offsets, const Dim &first, const Dim &distance) {
    return b.add(
        b.slice(offsets, 0, first, nn::max(offsets.size(0) - first, 0)),
        b.index(distance));
  };
  Tensors offsets{sequence.offsets, shifted(middle.offsets, 1, from)};
  if (position != sequence.length())
    offsets = {b.slice(sequence.offsets, 0, 0, position + 1), offsets.back(),
               shifted(sequence.offsets, position + removed + 1,
                       from + middle.elements.size(0) - to)};
  return {sequence.element,
          sequence.ranks | middle.ranks,
          std::nullopt,
          replace(sequence.elements, from, to, middle.elements),
          replace(widened(sequence.shapes), position, position + removed,
                  widened(middle.shapes)),
          b.concat(offsets, 0)};
}

static void convertSequenceEmpty(Node &node, GraphBuilder &b) {
  node.setOutput(Sequence::of(node.elementType("dtype", b.floatType()), {}));
}

static void convertSequenceConstruct(Node &node, GraphBuilder &) {
  node.setOutput(Sequence::of(node.input(0).elementType(), node.inputs()));
}

static void convertSequenceLength(Node &node, GraphBuilder &b) {
  node.setOutput(b.index(node.sequenceInput(0).length()));
}

static void convertSequenceAt(Node &node, GraphBuilder &b) {
  Sequence sequence = node.sequenceInput(0);
  node.setOutput(
      itemAt(b, sequence,
             resolvePosition(b, sequence,
                             b.readInteger(node.input(1), "the position"), 0)));
}

static void convertSequenceInsert(Node &node, GraphBuilder &b) {
  Sequence sequence = node.sequenceInput(0);
  Tensor given = node.optionalInput(2);
  Dim position = given
                     ? resolvePosition(b, sequence,
                                       b.readInteger(given, "the position"), 1)
                     : sequence.length();
  node.setOutput(splice(b, sequence, position, 0, node.input(1)));
}

static void convertSequenceErase(Node &node, GraphBuilder &b) {
  Sequence sequence = node.sequenceInput(0);
  Tensor given = node.optionalInput(1);
  node.setOutput(splice(
      b, sequence,
      resolvePosition(b, sequence,
                      given ? b.readInteger(given, "the position") : -1, 0),
      1, {}));
}

/// Unless its tensors are known, `sequence` has one rank.
static Tensor concatenate(Node &node, GraphBuilder &b,
                          const Sequence &sequence) {
  auto part = [&](const Dim &position) {
    Tensor item = itemAt(b, sequence, position).tensor;
    return node.flag("new_axis")
               ? b.insertAxis(item, node.axis("axis", b.insertAxis(item, 0)))
               : item;
  };
  if (sequence.items)
    return node.convertAs(
        "Concat", 13,
        llvm::map_to_vector(axisRange(0, std::ssize(*sequence.items)), part));
  // With the axis in front, each part is appended in place.
  Tensor first = part(0);
  int64_t axis = node.axis("axis", first);
  auto append = [&](const Dim &step, const OnnxValues &state) {
    Tensor next = part(step + 1);
    for (int64_t other : axisRange(0, first.rank()))
      if (other != axis)
        next = b.requireSize(next, other, first.size(other),
                             "a tensor in the sequence");
    return Iteration{
        1, {b.concat({state.front().tensor, b.moveAxis(next, axis, 0)}, 0)}};
  };
  Iteration end =
      loop(b, sequence.length() - 1, {1, {b.moveAxis(first, axis, 0)}}, append);
  return b.moveAxis(end.state.front().tensor, 0, axis);
}

static void convertConcatFromSequence(Node &node, GraphBuilder &b) {
  Sequence sequence = node.sequenceInput(0);
  b.require(nn::isLess(0, sequence.length()), "the sequence is empty");
  if (sequence.items || llvm::popcount(sequence.ranks) <= 1)
    return node.setOutput(concatenate(node, b, sequence));
  // All tensors need the rank of the first.
  VaryingTensor first = itemAt(b, sequence, 0).asVarying();
  node.setOutput(Fork(b, first.conditions()).join([&](size_t number) {
    sequence.ranks = Sequence::only(std::ssize(first.cases[number].shape));
    return OnnxValues{concatenate(node, b, sequence)};
  })[0]);
}

static void convertSplitToSequence(Node &node, GraphBuilder &b) {
  constexpr int64_t maxListed = 256;
  Tensor x = node.input(0), split = node.optionalInput(1);
  int64_t axis = node.axis("axis", x, 0);
  bool isEven = !split || split.rank() == 0;
  Dim size = x.size(axis),
      chunk = split && isEven ? b.readInteger(split, "split") : 1;
  b.require(nn::isLess(0, chunk), "split is {}, but must be positive", {chunk});
  // ONNX ignores keepdims beside a split, but PyTorch's unbind has a split of 1
  // and relies on ONNX Runtime, which does not.
  bool dropsAxis = !node.flag("keepdims", true) && isEven &&
                   (chunk == 1 || !chunk.isConstant());
  if (dropsAxis)
    b.require(nn::isEqual(chunk, 1),
              "split is {}, but must be 1 without keepdims", {chunk});
  Dim count = isEven ? b.abbreviate(nn::ceilDiv(size, nn::max(chunk, 1)))
                     : split.size(0);
  if (!isEven)
    b.require(nn::isEqual(b.readInteger(b.sum(split, 0), "split"), size),
              "split does not add up to the axis's size {}", {size});

  auto part = [&](const Dim &number) {
    if (dropsAxis)
      return b.pick(x, axis, number);
    Dim start =
        isEven ? number * chunk
               : b.readInteger(b.sum(b.slice(split, 0, 0, number), 0), "split");
    Dim length = isEven ? nn::min(chunk, size - start)
                        : b.readInteger(b.pick(split, 0, number), "split");
    b.require(nn::isLess(-1, length) * nn::isLess(start + length, size + 1),
              "split has a part of size {}", {length});
    return b.slice(x, axis, start, b.abbreviate(length));
  };
  if (count.isConstant() && count.getOffset() <= maxListed)
    return node.setOutput(Sequence::of(
        x.elementType(),
        llvm::map_to_vector(axisRange(0, count.getOffset()), part)));
  Iteration end = loop(
      b, count, {1, {Sequence::of(x.elementType(), {})}},
      [&](const Dim &step, const OnnxValues &state) {
        const Sequence &parts = *state.front().sequence;
        return Iteration{1, {splice(b, parts, parts.length(), 0, part(step))}};
      });
  node.setOutput(end.state.front());
}

static void convertOptional(Node &node, GraphBuilder &b) {
  OnnxValue value = node.datum(0);
  Dim presence = value ? value.presence.value_or(1) : 0;
  node.ignore("type");
  if (!value) {
    const onnx::TypeProto &type = node.typeProto("type");
    const auto &tensor =
        (type.has_sequence_type() ? type.sequence_type().elem_type() : type)
            .tensor_type();
    Type element = elementType(tensor.elem_type(), *b.getContext());
    value = type.has_sequence_type()
                ? OnnxValue(Sequence::of(element, {}))
                : b.full(Shape(tensor.shape().dim_size(), 0), element, 0);
  }
  value.presence = presence;
  node.setOutput(value);
}

static void convertOptionalHasElement(Node &node, GraphBuilder &b) {
  OnnxValue value = node.datum(0);
  node.setOutput(
      b.integers(value ? value.presence.value_or(1) : 0, {}, b.boolType()));
}

static void convertOptionalGetElement(Node &node, GraphBuilder &b) {
  OnnxValue value = node.datum(0);
  b.require(value ? value.presence.value_or(1) : 0, "the optional is empty");
  value.presence.reset();
  node.setOutput(value);
}

void registerSequences(Registry &registry) {
  registry.add("ConcatFromSequence", 11, convertConcatFromSequence);
  registry.add("Optional", 15, convertOptional);
  registry.add("OptionalGetElement", 15, convertOptionalGetElement);
  registry.add("OptionalHasElement", 15, convertOptionalHasElement);
  registry.add("SequenceAt", 11, convertSequenceAt);
  registry.add("SequenceConstruct", 11, convertSequenceConstruct);
  registry.add("SequenceEmpty", 11, convertSequenceEmpty);
  registry.add("SequenceErase", 11, convertSequenceErase);
  registry.add("SequenceInsert", 11, convertSequenceInsert);
  registry.add("SequenceLength", 11, convertSequenceLength);
  registry.addDefined("SequenceMap", 17);
  registry.add("SplitToSequence", 11, convertSplitToSequence);
}

} // namespace oc::frontend

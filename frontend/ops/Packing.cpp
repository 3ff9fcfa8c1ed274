// Operators that pack small codes into words, or read them back.

#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/GgufBlocks.h"

#include "llvm/Support/CheckedArithmetic.h"

#include <numeric>

namespace oc::frontend {

namespace {
/// Consecutive codes are the digits of one group, the first lowest.
struct CodeGroups {
  explicit CodeGroups(Node &node);

  int64_t size() const { return std::ssize(weights); }
  int64_t bits() const { return llvm::Log2_64_Ceil(limit); }

  int64_t radix;
  /// What each digit counts for, and the first number that is not a group.
  Shape weights;
  int64_t limit = 1;
};
} // namespace

CodeGroups::CodeGroups(Node &node) {
  bool hasBits = node.has("bits");
  if (hasBits == node.has("radix") || hasBits == node.has("group_size"))
    refuse("it needs either bits, or both radix and group_size");
  radix = hasBits ? 1 << integerIn(node, "bits", 1, 8)
                  : integerIn(node, "radix", 2, 256);
  int64_t digits = integerIn(node, "group_size", 1, INT64_MAX, 1);
  while (size() < digits) {
    weights.push_back(limit);
    std::optional<int64_t> next = llvm::checkedMul(limit, radix);
    if (!next)
      refuse("{0} digits of radix {1} do not fit 63 bits", digits, radix);
    limit = *next;
  }
}

/// Reads axis 1 of the `i64` tensor `x` as a stream of fields of `from` bits,
/// the first lowest, and cuts that into `count` fields of `to` bits. The stream
/// goes on with zeros.
static Tensor recutBits(GraphBuilder &b, Tensor x, int64_t from, int64_t to,
                        const Dim &count) {
  // A new field starts at most this far into an old one.
  int64_t inset = from - std::gcd(from, to);
  Tensor starts = b.mul(b.iota(count), b.index(to)),
         first = b.div(starts, b.index(from)), y = b.index(0);
  for (int64_t piece : axisRange(0, llvm::divideCeilSigned(inset + to, from))) {
    Tensor source = b.add(first, b.index(piece));
    Tensor place = b.insertAxis(b.sub(b.mul(source, b.index(from)), starts), 1);
    Tensor field = b.gather(x, b.min(source, b.index(x.size(1) - 1)), 1);
    field = piece == 0 ? b.apply<nn::ShiftRightOp>(field, b.neg(place))
                       : b.apply<nn::ShiftLeftOp>(field, place);
    Tensor overlaps =
        b.both(b.less(place, b.index(to)),
               b.insertAxis(b.less(source, b.index(x.size(1))), 1));
    y = b.either(y, b.select(overlaps, field, 0.0));
  }
  return b.both(y, b.index(llvm::maxIntN(to + 1)));
}

/// The bits of a word of `type`, which must be one that holds packed codes.
static int64_t wordBits(Type type) {
  if (!type.isUnsignedInteger(8) && !type.isUnsignedInteger(32))
    refuse("the words have type {0}, but must be ui8 or ui32", type);
  return type.getIntOrFloatBitWidth();
}

static Tensor byteInput(Node &node) {
  Tensor x = node.input(0);
  if (!x.elementType().isUnsignedInteger(8))
    refuse("the input has type {0}, but must be ui8", x.elementType());
  return x;
}

static void convertPack(Node &node, GraphBuilder &b) {
  Tensor input = byteInput(node);
  int64_t axis = node.axis("axis", input, -1);
  Type type = node.elementType("output_type", b.uint8Type());
  CodeGroups code(node);
  Dim groups = nn::ceilDiv(input.size(axis), code.size());
  Shape shape = input.shape();
  shape[axis] = nn::ceilDiv(groups * code.bits(), wordBits(type));

  Tensor x = b.around(requireBelow(b, input, code.radix, "a code"), axis);
  x = b.slice(b.pad(x, 1, 0, code.size() - 1), 1, 0, groups * code.size());
  x = b.mul(b.reshape(x, {x.size(0), groups, code.size(), x.size(2)}),
            b.insertAxis(b.vectorOf(code.weights), 1));
  x = recutBits(b, b.pick(b.sum(x, 2), 2, 0), code.bits(), wordBits(type),
                shape[axis]);
  node.setOutput(b.reshape(b.cast(x, type), shape));
}

static void convertUnpack(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  int64_t axis = node.axis("axis", x, -1), bits = wordBits(x.elementType());
  CodeGroups code(node);
  Shape shape = x.shape();
  shape[axis] = b.readShape(b.requireScalar(node.input(1), "count")).front();
  Dim groups = nn::ceilDiv(shape[axis], code.size());
  b.requireSize(x, axis, nn::ceilDiv(groups * code.bits(), bits), "the input");

  x = recutBits(b, b.around(b.cast(x, b.int64Type()), axis), bits, code.bits(),
                groups);
  if (!llvm::isPowerOf2_64(code.limit))
    requireBelow(b, x, code.limit, "a group");
  if (code.size() > 1) {
    Tensor digits = b.apply<nn::RemOp>(
        b.div(b.insertAxis(x, 2), b.insertAxis(b.vectorOf(code.weights), 1)),
        b.index(code.radix));
    x = b.slice(b.reshape(digits, {x.size(0), groups * code.size(), x.size(2)}),
                1, 0, shape[axis]);
  }
  node.setOutput(b.reshape(b.cast(x, b.uint8Type()), shape));
}

static void convertDequantizePacked(Node &node, GraphBuilder &b) {
  const GgufFormat &format = GgufFormat::named(node.text("format"));
  Shape shape =
      b.readShape(b.vectorOf(llvm::to_vector_of<Dim>(node.integers("shape"))));
  if (shape.empty() || nn::mod(shape.back(), format.elements) != 0)
    refuse("shape {0} does not end in whole blocks of {1} elements",
           toString(shape), format.elements);
  Type type = node.elementType("output_dtype", b.floatType());
  if (!isa<FloatType>(type) || nn::isSmallType(type))
    refuse("output_dtype is {0}, but must be a float of 16 bits or more", type);
  Dim blocks = nn::floorDiv(nn::product(shape), format.elements);
  Tensor x = b.requireLength(byteInput(node), blocks * format.bytes, "x");
  x = format.decode(b, b.reshape(x, {blocks, format.bytes}));
  node.setOutput(b.cast(b.reshape(x, shape), type));
}

void registerPacking(Registry &registry) {
  registry.add("DequantizePacked", 29, convertDequantizePacked);
  registry.add("Pack", 29, convertPack);
  registry.add("Unpack", 29, convertUnpack);
}

} // namespace oc::frontend

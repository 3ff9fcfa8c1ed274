// Operators that sort or select elements, so that their results' sizes may
// depend on the data.

#include "frontend/ops/Selections.h"

#include "frontend/builder/BuiltinCall.h"
#include "frontend/builder/ControlFlow.h"
#include "frontend/graph/Registry.h"

namespace oc::frontend {

Tensor sortKeys(GraphBuilder &b, Tensor x) {
  if (!x.isFloat())
    return x.isBool() ? b.cast(x, b.uint8Type()) : x;
  x = b.widen(x);
  auto width = x.elementType().getIntOrFloatBitWidth();
  Tensor magnitude = b.bitcast(b.select(b.equal(x, x), b.abs(x), NAN),
                               b.ops().getIntegerType(width));
  return b.select(b.less(x, 0.0), b.neg(magnitude), magnitude);
}

Tensor firstPositions(GraphBuilder &b, Tensor flags, int64_t axis,
                      bool fromEnd) {
  Dim size = flags.size(axis);
  Type type = size.bounds().high < INT32_MAX ? b.int32Type() : b.int64Type();
  Tensor positions = b.cast(b.positions(flags.shape(), axis), type),
         otherwise = b.scalar(fromEnd ? 0 : size - 1, type);
  return b.cast(b.reduce(fromEnd ? nn::Reduction::Max : nn::Reduction::Min,
                         b.select(flags, positions, otherwise), axis),
                b.int64Type());
}

Tensor sortedPositions(GraphBuilder &b, Tensor rows, const Dim &count,
                       bool descending, Tensor needed) {
  Tensor keys = sortKeys(b, rows);
  if (descending)
    keys = b.invert(keys);
  if (count == 1 && !needed)
    return firstPositions(
        b, b.equal(keys, b.reduce(nn::Reduction::Min, keys, 1)), 1);
  return b.create<nn::SortOp>(
      nn::tensorType({rows.size(0), count}, b.int64Type()), keys, needed);
}

static Tensor sortedPositions(GraphBuilder &b, Tensor vector) {
  return b.flatten(sortedPositions(b, b.insertAxis(vector, 0), vector.size(0),
                                   /*descending=*/false));
}

Tensor gatherInRows(GraphBuilder &b, Tensor rows, Tensor positions) {
  return b.gather(rows, {b.positions(positions.shape(), 0), positions}, 0);
}

/// For each of a vector of booleans, how many are true up to and with it.
static Tensor runningCount(GraphBuilder &b, Tensor flags) {
  return b.flatten(b.create<nn::ScanOp>(
      nn::Reduction::Sum, b.around(b.cast(flags, b.int64Type()), 0)));
}

Tensor truePositions(GraphBuilder &b, Tensor flags) {
  Dim count = nn::max(
      b.readIntegers(b.sum(b.cast(flags, b.int64Type()), 0)).front(), 0);
  return b.create<nn::NonZeroOp>(nn::tensorType(count, b.int64Type()), flags);
}

/// Moves each element of a vector to its place, of which no two are the same.
static Tensor moveTo(GraphBuilder &b, Tensor x, Tensor places) {
  Tensor column = b.insertAxis(x, 1);
  return b.flatten(b.scatter(b.fullLike(column, 0), places, column));
}

Tensor forEachGroup(GraphBuilder &b, Tensor choices, Tensor state,
                    function_ref<Tensor(Tensor, const Dim &, Tensor)> update) {
  Dim count = choices.size(0);
  Tensor order = sortedPositions(b, choices),
         sorted = b.gather(choices, order, 0),
         previous = b.slice(b.pad(sorted, 0, 1, 0, b.index(-1)), 0, 0, count),
         starts = truePositions(b, b.less(previous, sorted)),
         bounds = b.pad(starts, 0, 0, 1, b.index(count)),
         groups = b.gather(sorted, starts, 0);
  auto body = [&](const Dim &step, ArrayRef<Tensor> carried) {
    auto read = [&](Tensor x, const Dim &position) {
      return nn::max(b.readIntegers(b.pick(x, 0, position)).front(), 0);
    };
    Dim first = read(bounds, step),
        length = nn::max(read(bounds, step + 1) - first, 0);
    return Tensors{update(carried.front(), read(groups, step),
                          b.slice(order, 0, first, length))};
  };
  return repeat(b, starts.size(0), state, body).front();
}

Tensor coordinatesOf(GraphBuilder &b, Tensor offsets, ArrayRef<Dim> shape,
                     int64_t axis) {
  offsets = b.insertAxis(offsets, axis);
  Tensors coordinates{b.slice(offsets, axis, 0, 0)};
  for (auto [i, size] : llvm::enumerate(shape))
    coordinates.push_back(b.apply<nn::RemOp>(
        b.div(offsets, b.index(nn::product(shape.drop_front(i + 1)))),
        b.index(size)));
  return b.concat(coordinates, axis);
}

static void convertNonZero(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  // The empty string has the number 0.
  Tensor flags = b.cast(x.isString() ? b.numbersOf(x) : x, b.boolType());
  node.setOutput(
      coordinatesOf(b, truePositions(b, b.flatten(flags)), x.shape(), 0));
}

static void convertCompress(Node &node, GraphBuilder &b) {
  Tensor x = node.has("axis") ? node.input(0) : b.flatten(node.input(0)),
         flags = node.input(1);
  int64_t axis = node.axis("axis", x, 0);
  b.require(flags.rank() == 1 && flags.isBool(),
            "the condition has shape {}, but must be a vector of booleans",
            {flags.shape()});
  node.setOutput(
      b.gather(x,
               truePositions(b, b.slice(flags, 0, 0,
                                        nn::min(flags.size(0), x.size(axis)))),
               axis));
}

static void convertTopK(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  int64_t axis = node.axis("axis", x, -1);
  node.ignore("sorted");
  Dim k = node.opset() < 10 ? node.integer("k")
                            : b.readInteger(node.input(1), "K"),
      length = x.size(axis);
  b.require(nn::isLess(-1, k) * nn::isLess(k, length + 1),
            "k is {}, but the axis has size {}", {k, length});
  x = b.moveAxis(x, axis, x.rank() - 1);
  Shape shape = x.shape();
  shape.back() = nn::max(k, 0);
  Tensor rows =
      b.reshape(x, {nn::product(ArrayRef(shape).drop_back()), length});
  Tensor positions =
      sortedPositions(b, rows, shape.back(), node.strictFlag("largest", true));
  auto restore = [&](Tensor y) {
    return b.moveAxis(b.reshape(y, shape), x.rank() - 1, axis);
  };
  node.setOutput(restore(gatherInRows(b, rows, positions)));
  node.setOutput(restore(positions), 1);
}

static void convertUnique(Node &node, GraphBuilder &b) {
  Tensor x = node.has("axis") ? node.input(0) : b.flatten(node.input(0));
  int64_t axis = node.axis("axis", x, 0);
  Tensor slices = b.around(x, axis);
  Dim count = x.size(axis), width = slices.size(0) * slices.size(2);
  bool isSorted = node.strictFlag("sorted", true);
  // Any order finds the equal strings, and that of their texts takes longer.
  if (x.isString())
    slices = isSorted
                 ? BuiltinCall(b, "rank").emit(
                       slices, nn::tensorType(slices.shape(), b.int32Type()))[0]
                 : b.numbersOf(slices);
  Tensor keys =
      sortKeys(b, b.reshape(b.moveAxis(slices, 1, 0), {count, width}));

  // Stable sorts by each column, from the last, give the lexicographic order.
  Tensor order =
      repeat(b, width, b.iota(count),
             [&](const Dim &step, ArrayRef<Tensor> state) {
               Tensor column =
                   b.gather(b.pick(keys, 1, width - 1 - step), state[0], 0);
               return Tensors{
                   b.gather(state[0], sortedPositions(b, column), 0)};
             })
          .front();
  Tensor places = b.iota(count),
         previous = b.gather(order, b.max(b.sub(places, 1.0), 0.0), 0);
  Tensor differs = b.cast(
      b.invert(b.equal(b.gather(keys, order, 0), b.gather(keys, previous, 0))),
      b.uint8Type());
  Tensor isFirst = b.either(
      b.cast(b.flatten(b.reduce(nn::Reduction::Max, differs, 1)), b.boolType()),
      b.equal(places, 0.0));

  Tensor starts = truePositions(b, isFirst),
         firsts = b.gather(order, starts, 0);
  Tensor counts = b.sub(
      b.slice(b.pad(starts, 0, 0, 1, b.index(count)), 0, 1, starts.size(0)),
      starts);
  Tensor inverse = moveTo(b, b.sub(runningCount(b, isFirst), 1.0), order);
  if (!isSorted) {
    Tensor appearance = sortedPositions(b, firsts);
    firsts = b.gather(firsts, appearance, 0);
    counts = b.gather(counts, appearance, 0);
    inverse =
        b.gather(moveTo(b, b.iota(starts.size(0)), appearance), inverse, 0);
  }
  for (auto [number, output] : llvm::enumerate(
           Tensors{b.gather(x, firsts, axis), firsts, inverse, counts}))
    node.setOutput(output, number);
}

void registerSelections(Registry &registry) {
  registry.add("Compress", 9, convertCompress);
  registry.add("NonZero", 9, convertNonZero);
  registry.add("TopK", 1, convertTopK);
  registry.add("Unique", 11, convertUnique);
}

} // namespace oc::frontend

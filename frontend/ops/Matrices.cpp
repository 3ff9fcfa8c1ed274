// Matrix products.

#include "frontend/ops/Matrices.h"

#include "frontend/builder/ControlFlow.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Selections.h"

namespace oc::frontend {

/// Multiplies operands of rank 2 or more, whose batch axes broadcast.
static Tensor multiply(GraphBuilder &b, Tensor lhs, Tensor rhs) {
  GraphBuilder::requireSameType(lhs, rhs);
  // The left one may end a pattern, such as attention's, that a slice would
  // hide.
  Dim depth = rhs.size(-2).isConstant() ? rhs.size(-2) : lhs.size(-1);
  b.require(nn::isEqual(lhs.size(-1), rhs.size(-2)),
            "the inner sizes of shapes {} and {} differ",
            {lhs.shape(), rhs.shape()});
  lhs = b.slice(lhs, lhs.rank() - 1, 0, depth);
  rhs = b.slice(rhs, rhs.rank() - 2, 0, depth);

  Shape left = lhs.shape(), right = rhs.shape();
  ArrayRef<Dim> rightBatch = ArrayRef(right).drop_back(2);
  Shape rightMatrix(ArrayRef(right).take_back(2));
  Shape batch = b.broadcastShapes(ArrayRef(left).drop_back(2), rightBatch);
  lhs = b.broadcast(lhs, nn::join(batch, ArrayRef(left).take_back(2)));
  rhs = nn::product(rightBatch) == 1
            ? b.reshape(rhs, rightMatrix)
            : b.broadcast(rhs, nn::join(batch, rightMatrix));
  return b.create<nn::MatMulOp>(lhs, rhs);
}

/// A vector is a row on the left and a column on the right, and that axis is
/// not in the result.
Tensor matMul(GraphBuilder &b, Tensor lhs, Tensor rhs) {
  b.require(lhs.rank() > 0 && rhs.rank() > 0,
            "shapes {} and {} include a scalar", {lhs.shape(), rhs.shape()});
  bool isRow = lhs.rank() == 1, isColumn = rhs.rank() == 1;
  Tensor product = multiply(b, isRow ? b.alongAxis(lhs, 1, 2) : lhs,
                            isColumn ? b.alongAxis(rhs, 0, 2) : rhs);
  Shape shape = product.shape();
  if (isRow)
    shape.erase(shape.end() - 2);
  if (isColumn)
    shape.pop_back();
  return b.reshape(product, shape);
}

static void convertMatMul(Node &node, GraphBuilder &b) {
  node.setOutput(matMul(b, node.input(0), node.input(1)));
}

static void convertGemm(Node &node, GraphBuilder &b) {
  auto operand = [&](size_t number, StringRef transposeFlag, bool anyRank) {
    Tensor x = node.input(number);
    // After a squeeze at batch 1, exports rely on ONNX Runtime taking a row.
    if (number == 0 && !anyRank && x.rank() == 1)
      x = b.insertAxis(x, 0);
    b.require(anyRank || x.rank() == 2, "expected a matrix, but got shape {}",
              {x.shape()});
    return node.flag(transposeFlag) && x.rank() >= 2
               ? b.moveAxis(x, x.rank() - 1, x.rank() - 2)
               : x;
  };
  auto scale = [&](Tensor x, float factor) {
    if (!x.isFloat() && factor != std::trunc(factor))
      refuse("the factor {0} is not supported for type {1}", factor,
             x.elementType());
    return factor == 1 ? b.widen(x) : b.mul(b.widen(x), factor);
  };
  if (node.opset() < 7)
    node.ignore("broadcast"); // without it the shapes are equal anyway
  Tensor lhs = operand(0, "transA", /*anyRank=*/node.opset() >= 29),
         rhs = operand(1, "transB", /*anyRank=*/false);
  GraphBuilder::requireSameType(lhs, rhs);
  Tensor y =
      scale(matMul(b, b.widen(lhs), b.widen(rhs)), node.real("alpha", 1));
  float beta = node.real("beta", 1);
  if (Tensor bias = node.optionalInput(2); bias && beta != 0) {
    GraphBuilder::requireSameType(lhs, bias);
    y = b.add(y, b.broadcastOnto(scale(bias, beta), y.shape(), "C"));
  }
  node.setOutput(b.cast(y, lhs.elementType()));
}

/// One product for each group, over the rows that have chosen it. So a matrix
/// is read once, and not at all if nothing has chosen it.
static void convertGroupedMatMul(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0), weights = node.input(1),
         choices = node.input(2), bias = node.optionalInput(3);
  GraphBuilder::requireSameType(x, weights);
  b.require(x.rank() == 2 && weights.rank() == 3 && choices.rank() == 2,
            "shapes {}, {} and {} must have 2, 3 and 2 axes",
            {x.shape(), weights.shape(), choices.shape()});
  if (node.flag("transB"))
    weights = b.transpose(weights, {0, 2, 1});
  Dim groups = weights.size(0), width = weights.size(2),
      perRow = choices.size(1), count = x.size(0) * perRow;
  x = b.requireSize(x, 1, weights.size(1), "the input");
  choices = b.requireSize(requireBelow(b, choices, groups, "group_indices"), 0,
                          x.size(0), "group_indices");
  if (bias) {
    GraphBuilder::requireSameType(x, bias);
    bias = b.requireShape(bias, {groups, width}, "the bias");
  }

  auto multiplyGroup = [&](Tensor all, const Dim &group, Tensor places) {
    Tensor rows = b.gather(x, b.div(places, b.index(perRow)), 0);
    Tensor y = multiply(b, b.widen(rows), b.widen(b.pick(weights, 0, group)));
    if (bias)
      y = b.add(y, b.widen(b.pick(bias, 0, group)));
    return b.scatter(all, places, y);
  };
  Tensor start = b.full({count, width}, nn::computeType(x.elementType()), 0),
         y = forEachGroup(b, b.flatten(choices), start, multiplyGroup);
  node.setOutput(
      b.reshape(b.cast(y, x.elementType()), {x.size(0), perRow, width}));
}

Tensor squareMatrices(GraphBuilder &b, Tensor x) {
  Dim count = nn::product(ArrayRef(x.shape()).drop_back(2)), size = x.size(-1);
  return b.reshape(b.widen(b.requireSize(x, x.rank() - 2, size, "the input")),
                   {count, size, size});
}

Pivoting::Pivoting(GraphBuilder &b, Tensor matrices, const Dim &step) {
  Shape samples{matrices.size(0), 1};
  Tensor rows = b.positions(matrices.shape(), 1), top = b.index(step);
  Tensor weights =
      b.select(b.less(rows, top), -1.0, b.abs(b.slice(matrices, 2, step, 1)));
  Tensor isBest =
      b.invert(b.less(weights, b.reduce(nn::Reduction::Max, weights, 1)));
  position = b.reduce(nn::Reduction::Max, b.select(isBest, rows, top), 1);
  row = b.gather(matrices,
                 {b.positions(samples, 0), b.reshape(position, samples)}, 0);
  others = b.select(b.equal(rows, position), b.slice(matrices, 1, step, 1),
                    matrices);
}

/// Gaussian elimination.
static void convertDet(Node &node, GraphBuilder &b) {
  Tensor input = node.floatInput(0, /*minRank=*/2),
         x = squareMatrices(b, input);
  Tensors end =
      repeat(b, x.size(2), {x, b.full({x.size(0), 1, 1}, x.elementType(), 1)},
             [&](const Dim &step, ArrayRef<Tensor> state) {
               auto [row, position, others] = Pivoting(b, state[0], step);
               Tensor pivot = b.slice(row, 2, step, 1);
               Tensor factors =
                   b.select(b.equal(pivot, 0.0), 0.0,
                            b.div(b.slice(others, 2, step, 1), pivot));
               return Tensors{
                   b.sub(others, b.mul(factors, row)),
                   b.mul(state[1], b.select(b.equal(position, b.index(step)),
                                            pivot, b.neg(pivot)))};
             });
  node.setOutput(b.cast(b.reshape(end[1], ArrayRef(input.shape()).drop_back(2)),
                        input.elementType()));
}

void registerMatrices(Registry &registry) {
  registry.add("Det", 11, convertDet);
  registry.add("Gemm", 1, convertGemm);
  registry.add("GroupedMatMul", 29, convertGroupedMatMul);
  registry.add("MatMul", 1, convertMatMul);
}

} // namespace oc::frontend

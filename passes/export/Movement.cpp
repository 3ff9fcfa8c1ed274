// The ops that move elements. Each becomes the upstream op of its kind where
// that can state it, and else a `linalg.generic` that computes where each
// element comes from.

#include "passes/codegen/builder/Conversions.h"
#include "passes/export/Converters.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace oc::exporting {

using namespace nn;

/// Copies each element of `view` from where its source has it.
static Array gatherView(LinalgBuilder &b, ViewOpInterface view) {
  Array input = b.get(view->getOperand(0));
  return b.generate(shapeOf(view->getResult(0).getType()), input.element,
                    [&](const Index &index) {
                      return b.extract(input, view.getSourceIndex(index));
                    });
}

/// Gives nothing if only a call shows whether some axis is repeated.
static std::optional<Access> accessSource(LinalgBuilder &b, BroadcastOp op) {
  Array input = b.get(op.getInput());
  SmallVector<AffineExpr> index = b.counters(input.rank());
  for (auto [position, from, to] :
       llvm::zip_equal(index, input.shape, shapeOf(op.getType()))) {
    if (from == to)
      continue;
    if (from != 1)
      return std::nullopt;
    position = b.code.getAffineConstantExpr(0);
  }
  return Access{input, index};
}

Access accessOf(LinalgBuilder &b, Tensor tensor) {
  if (auto broadcast = tensor.getDefiningOp<BroadcastOp>())
    if (std::optional<Access> source = accessSource(b, broadcast))
      return *source;
  return {b.get(tensor), b.counters(tensor.rank())};
}

Array convert(LinalgBuilder &b, BroadcastOp op) {
  std::optional<Access> source = accessSource(b, op);
  if (!source)
    return gatherView(b, op);
  return b.generic(b.emptyLike(op.getResult()), *source, 0,
                   [](ValueRange stored) { return stored[0]; });
}

namespace {
/// A reshape as runs of axes that merge into one each, which then split.
struct Regrouping {
  SmallVector<ReassociationIndices> merges, splits;
  Shape merged;
};
} // namespace

/// The lengths of the shortest first runs with equally many elements, that
/// leave axes on both sides or on neither.
static std::optional<std::pair<size_t, size_t>> findRuns(ArrayRef<Dim> from,
                                                         ArrayRef<Dim> to) {
  for (size_t i = 1; i <= from.size(); ++i)
    for (size_t j = 1; j <= to.size(); ++j)
      if ((i == from.size()) == (j == to.size()) &&
          product(from.take_front(i)) == product(to.take_front(j)))
        return std::pair(i, j);
  return std::nullopt;
}

/// Gives nothing if the sizes are not known to match, or if an axis would split
/// into two dynamic ones, which `expand-strided-metadata` cannot lower.
static std::optional<Regrouping> regroup(ArrayRef<Dim> from, ArrayRef<Dim> to) {
  Regrouping groups;
  if (from.empty() || to.empty())
    return product(from) == product(to) ? std::optional(groups) : std::nullopt;
  for (size_t i = 0, j = 0; i < from.size();) {
    auto runs = findRuns(from.drop_front(i), to.drop_front(j));
    if (!runs)
      return std::nullopt;
    auto [merging, splitting] = *runs;
    ArrayRef<Dim> parts = to.slice(j, splitting);
    if (llvm::count_if(parts, std::not_fn(&Dim::isConstant)) > 1)
      return std::nullopt;
    groups.merged.push_back(product(parts));
    groups.merges.emplace_back(axisRange(i, i + merging));
    groups.splits.emplace_back(axisRange(j, j + splitting));
    i += merging;
    j += splitting;
  }
  return groups;
}

Array reshape(LinalgBuilder &b, const Array &x, ArrayRef<Dim> shape) {
  if (ArrayRef(x.shape) == shape)
    return x;
  if (x.isEmpty() || product(shape) == 0)
    return b.empty(shape, x.element);
  std::optional<Regrouping> groups = regroup(x.shape, shape);
  if (!groups)
    return b.generate(shape, x.element, [&](const Index &index) {
      return b.extract(x, reshapeIndex(index, shape, x.shape));
    });
  Value value = x.value;
  if (groups->merged.size() < x.rank())
    value = tensor::CollapseShapeOp::create(
        b.code, exportedType(groups->merged, x.element), value, groups->merges);
  if (groups->merged.size() < shape.size())
    value = tensor::ExpandShapeOp::create(
        b.code, exportedType(shape, x.element), value, groups->splits,
        b.evaluateMixed(shape));
  return {value, Shape(shape), x.element};
}

Array convert(LinalgBuilder &b, ReshapeOp op) {
  return reshape(b, b.get(op.getInput()), shapeOf(op.getType()));
}

Array convert(LinalgBuilder &b, TransposeOp op) {
  Array input = b.get(op.getInput());
  if (llvm::is_sorted(op.getOrder()))
    return input;
  Array result = b.emptyLike(op.getResult());
  result.value = linalg::TransposeOp::create(b.code, input.value, result.value,
                                             op.getOrder())
                     ->getResult(0);
  return result;
}

Array slice(LinalgBuilder &b, const Array &x, ArrayRef<Dim> starts,
            ArrayRef<Dim> shape, ArrayRef<Dim> steps) {
  SmallVector<OpFoldResult> offsets = b.evaluateMixed(starts),
                            sizes = b.evaluateMixed(shape);
  Shape strides = steps.empty() ? Shape(x.rank(), 1) : Shape(steps);
  return {tensor::ExtractSliceOp::create(b.code, x.value, offsets, sizes,
                                         b.evaluateMixed(strides)),
          Shape(shape), x.element};
}

Array convert(LinalgBuilder &b, SliceOp op) {
  Array input = b.get(op.getInput());
  Shape steps(op.getSteps().getValues()), shape = shapeOf(op.getType());
  for (auto [step, size] : llvm::zip_equal(steps, shape))
    if (size == 1)
      step = 1;
  // A step can be as large as any integer, and then overflows a stride.
  auto suitsExtractSlice = [](const Dim &step) {
    return step.bounds().low > 0 && step.bounds().high <= INT32_MAX;
  };
  if (input.isEmpty() || !llvm::all_of(steps, suitsExtractSlice))
    return gatherView(b, op);
  return slice(b, input, op.getStarts().getValues(), shape, steps);
}

Array convert(LinalgBuilder &b, UnpackOp op) { return gatherView(b, op); }

Array convert(LinalgBuilder &b, ConcatOp op) {
  Array result = b.emptyLike(op.getResult());
  Index offsets(result.rank());
  for (Value input : op.getInputs()) {
    Array part = b.get(input);
    result.value = b.insertSlice(part, result.value, offsets);
    offsets[op.getAxis()] += part.shape[op.getAxis()];
  }
  return result;
}

Array convert(LinalgBuilder &b, FieldsOp op) {
  Array words = b.get(op.getInput());
  Type element = op.getType().getElementType();
  int64_t count = op.getFieldsPerWord(), bits = 32 / count;
  return b.generate(shapeOf(op.getType()), element, [&](const Index &index) {
    Lanes word = b.read(words, {floorDiv(index[0], count), index[1]});
    Lanes shift = codegen::fromIndex(
        b.space.evaluate(mod(index[0], count) * bits), words.element);
    return codegen::castTo((word >> shift) & ((1 << bits) - 1), element)
        .value();
  });
}

Array convert(LinalgBuilder &b, GatherOp op) {
  Array input = b.get(op.getInput());
  size_t axis = op.getAxis(), rank = Tensor(op.getIndices()[0]).rank();
  return b.generate(
      shapeOf(op.getType()), input.element, [&](ArrayRef<Dim> index) {
        Index source(index.take_front(axis));
        for (Value indices : op.getIndices()) {
          const Dim &size = input.shape[source.size()];
          Lanes limit = b.space.evaluate(size);
          Lanes given =
              codegen::toIndex(b.read(b.get(indices), index.slice(axis, rank)));
          Lanes position = select(given < 0, given + limit, given);
          source.push_back(
              b.space.name(atLeast(atMost(position, limit - 1), 0), size));
        }
        return b.extract(input, join(source, index.drop_front(axis + rank)));
      });
}

} // namespace oc::exporting

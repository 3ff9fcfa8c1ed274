// Turns a matmul or convolution of dequantized bytes into an exact product of
// the bytes themselves, which is corrected for the zero points and then scaled:
//
//   sum((x - zx) * (w - zw)) = sum(x * w) - zx * sum(w - zw) - zw * sum(x)
//
// Requires: views are under the dequantizations.
// Ensures:  floats change by rounding only, and integers not at all.
// Skips:    weights that are not constant, unless the product is a matmul of
// integers; parameters that vary along the sum;
//           sums of floats that could overflow 32 bits; and groups too narrow
//           for a register tile.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "dialects/symbolic/Indexing.h"
#include "passes/Passes.h"
#include "passes/target/Tuning.h"

namespace oc {
#define GEN_PASS_DEF_NARROWPRODUCTS
#include "passes/Passes.h.inc"

using namespace nn;

/// No sum of this many products of two differences of bytes overflows.
constexpr int64_t maxExactDepth = INT32_MAX / (255 * 255);

namespace {
/// The scale and the zero point have size 1 on the axes that are summed over.
struct Quantized {
  Tensor bytes, scale, zero;
};
} // namespace

/// What `x` repeats along `axes`, or null.
static Tensor invariantAlong(TensorBuilder &b, Tensor x,
                             ArrayRef<int64_t> axes) {
  if (std::optional<double> uniform = matchUniform(x))
    return b.full(Shape(x.rank(), 1), x.elementType(), *uniform);
  if (auto broadcast = x.getDefiningOp<BroadcastOp>())
    x = broadcast.getInput();
  return llvm::all_of(axes, [&](int64_t axis) { return x.size(axis) == 1; })
             ? x
             : Tensor();
}

static std::optional<Quantized> matchQuantized(TensorBuilder &b, Value operand,
                                               ArrayRef<int64_t> summedAxes) {
  auto op = operand.getDefiningOp<DequantizeOp>();
  if (!op || !Tensor(op.getInput()).elementType().isInteger(8))
    return std::nullopt;
  Quantized match{op.getInput(), invariantAlong(b, op.getScale(), summedAxes),
                  invariantAlong(b, op.getZero(), summedAxes)};
  return match.scale && match.zero ? std::optional(match) : std::nullopt;
}

/// True if the zero points are known to be the middle of their type.
static bool isSymmetric(const Quantized &weights) {
  auto constant = stripViews(weights.zero).getDefiningOp<ConstantOp>();
  std::optional<Bytes> zeros;
  if (constant)
    zeros = llvm::expectedToOptional(readConstant(constant.getValue()));
  char middle = weights.zero.elementType().isUnsignedInteger() ? '\x80' : '\0';
  return zeros &&
         (*zeros)->getBuffer().find_first_not_of(middle) == StringRef::npos;
}

/// The product `op` of `x` and `weights`, with a depth of whole words.
static Tensor multiplyBytes(TensorBuilder &b, Operation *op, const Quantized &x,
                            Tensor weights) {
  auto conv = dyn_cast<ConvOp>(op);
  Tensor bytes = x.bytes;
  if (!conv || conv.getGroups() == 1) {
    Dim missing = mod(-weights.size(-2), tuning::wordBytes);
    bytes = b.pad(bytes, bytes.rank() - 1, 0, missing);
    weights = b.pad(weights, weights.rank() - 2, 0, missing);
  }
  if (!conv)
    return b.create<MatMulOp>(bytes, weights);
  Shape shape = shapeOf(conv.getType());
  shape.back() = weights.size(-1);
  return b.create<ConvOp>(tensorType(shape, b.int32Type()), bytes, weights,
                          b.reshape(x.zero, {}), conv.getStrides(),
                          conv.getDilations(), conv.getPads(), conv.getGroups(),
                          conv.getUnpadded());
}

static Tensor sumProducts(TensorBuilder &b, Operation *op, Quantized x,
                          Quantized w, ArrayRef<int64_t> depthAxes,
                          int64_t groups) {
  bool symmetric = isSymmetric(w);
  for (Quantized *factor : {&x, &w}) {
    if (factor->bytes.elementType().isUnsignedInteger() == (factor == &x))
      continue;
    factor->bytes = b.flipSignedness(factor->bytes);
    factor->zero = b.flipSignedness(factor->zero);
  }
  Shape shape = Tensor(op->getResult(0)).shape();
  auto word = [&](Tensor bytes) { return b.cast(bytes, b.int32Type()); };
  auto times = [&](Tensor left, Tensor right) {
    Shape joint = join(Shape(left.rank() - right.rank(), 1), right.shape());
    for (auto [size, other, whole] :
         llvm::zip_equal(joint, left.shape(), shape))
      size = size == 1 && other == 1 ? size : whole;
    return b.broadcast(
        b.create<MulOp>(b.broadcast(left, joint), b.broadcast(right, joint)),
        shape);
  };

  Tensor centered = b.create<SubOp>(word(w.bytes),
                                    b.broadcast(word(w.zero), w.bytes.shape()));
  Tensor correction =
      times(word(x.zero), b.reduce(Reduction::Sum, centered, depthAxes));
  if (!symmetric) {
    Shape onesShape = w.bytes.shape();
    onesShape.back() = groups;
    Tensor totals =
        multiplyBytes(b, op, x, b.full(onesShape, w.bytes.elementType(), 1));
    totals =
        b.repeatEach(totals, totals.rank() - 1, floorDiv(shape.back(), groups));
    correction = b.create<AddOp>(correction, times(totals, word(w.zero)));
  }
  Tensor sum = b.create<SubOp>(multiplyBytes(b, op, x, w.bytes), correction);
  if (!x.scale.isFloat() && matchUniform(x.scale) == 1 &&
      matchUniform(w.scale) == 1)
    return sum;
  Type type = computeType(x.scale.elementType());
  return b.cast(
      b.create<MulOp>(b.cast(sum, type),
                      times(b.cast(x.scale, type), b.cast(w.scale, type))),
      x.scale.elementType());
}

static void narrow(Operation *op, const ConstantValues &constants) {
  auto conv = dyn_cast<ConvOp>(op);
  Tensor left = op->getOperand(0), right = op->getOperand(1);
  int64_t groups = conv ? static_cast<int64_t>(conv.getGroups()) : 1;
  auto weights = right.getDefiningOp<DequantizeOp>();
  bool isExactMatMul = !conv && !right.isFloat();
  if (!weights ||
      !(isExactMatMul || (constants.contains(weights.getInput()) &&
                          (conv ? !conv.getFill() : right.rank() == 2))) ||
      (groups > 1 && mod(right.size(-1), groups * tuning::panelWidth) != 0 &&
       right.isFloat()))
    return;
  Axes depthAxes = axisRange(conv ? 0 : right.rank() - 2, right.rank() - 1);
  if (right.isFloat() &&
      product(ArrayRef(right.shape()).drop_back()).getOffset() > maxExactDepth)
    return;

  OpBuilder builder(op);
  TensorBuilder b(builder, op->getLoc());
  auto x = matchQuantized(b, left,
                          axisRange(conv ? 0 : left.rank() - 1, left.rank()));
  auto w = matchQuantized(b, right, depthAxes);
  if (x && w)
    op->getResult(0).replaceAllUsesWith(
        sumProducts(b, op, *x, *w, depthAxes, groups));
}

namespace {
struct NarrowProducts : impl::NarrowProductsBase<NarrowProducts> {
  bool hasWork() override { return hasAny<DequantizeOp>(); }

  void runOnModel(Block &body) override {
    ConstantValues constants(body);
    for (Operation *op : allOps(body))
      if (isa<MatMulOp, ConvOp>(op))
        narrow(op, constants);
    eraseDeadOps(body);
  }
};
} // namespace
} // namespace oc

// Runs a chain of layers on one band of rows at a time, so that the large
// tensors between them never leave the cache. Such chains widen and narrow
// again: an inverted bottleneck, an MLP block, or a stem with its pooling. A
// residual bottleneck gains too, as it finds its input still in the cache. The
// chain becomes the body of a loop, whose kernels are ordinary ones. The rows
// that two bands' windows share are computed for both.
//
// Requires: weights are evaluated, and the layout is settled.
// Ensures:  results change by rounding only.
// Skips:    tensors that fit the caches whole, and other chains that end about
//           as large as they get, which would gain little and need more memory.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "dialects/nn/Window.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"
#include "passes/target/Tuning.h"
#include "passes/target/TypicalSizes.h"

#include "mlir/IR/IRMapping.h"

#include <set>

namespace oc {
#define GEN_PASS_DEF_FORMBANDS
#include "passes/Passes.h.inc"

using namespace nn;

namespace {
/// Ops in their order, of which only the last has users outside. Their tensors
/// are `[batch, rows, ...]`.
using Chain = SetVector<Operation *>;

struct Rows {
  Dim first, count;
};

/// How a layer's rows read those of its input.
struct Reach {
  int64_t stride = 1, span = 1;
  Dim pad;
  bool isPadded = false;
};

/// Builds the chain's values for some rows of one sample.
class BandBuilder {
public:
  BandBuilder(OpBuilder &builder, const Chain &chain, Dim sample)
      : builder(builder), b(builder, chain.back()->getLoc()), chain(chain),
        sample(std::move(sample)) {}
  Tensor build(Tensor x, const Rows &rows);

private:
  Tensor buildOp(Operation *op, const Rows &rows);
  Tensor cut(Tensor x, const Rows &rows);
  Value copyViews(Value x);

  OpBuilder &builder;
  TensorBuilder b;
  const Chain &chain;
  Dim sample;
  DenseMap<std::pair<Value, DimsAttr>, Tensor> built;
};
} // namespace

/// False if padding alone might give the layer rows. A band reads at least one.
static bool hasInputRows(Operation *layer) {
  Dim size = Tensor(layer->getOperand(0)).size(1);
  return size.bounds().low > 0 ||
         (size.estimate(0) == 0 &&
          Tensor(layer->getResult(0)).size(1).estimate(0) == 0);
}

/// Nothing for an op that is no layer: one whose rows each read a few others.
static std::optional<Reach> reachOf(Operation *op) {
  if (isa<ConvOp, PoolOp, WinogradOp>(op) && !hasInputRows(op))
    return std::nullopt;
  auto ofWindow = [](const Window &window) -> std::optional<Reach> {
    if (!window.taps[0].isConstant() || window.taps.size() < 2)
      return std::nullopt;
    return Reach{window.strides[0],
                 (window.taps[0].getOffset() - 1) * window.dilations[0] + 1,
                 window.pads[0], llvm::is_contained(window.paddedAxes, 0U)};
  };
  return TypeSwitch<Operation *, std::optional<Reach>>(op)
      .Case([&](ConvOp conv) { return ofWindow(Window(conv)); })
      .Case([&](PoolOp pool) {
        return pool.getKind() == Pooling::ArgMax ? std::nullopt
                                                 : ofWindow(Window(pool));
      })
      .Case([](WinogradOp conv) {
        return Reach{1, 3, conv.getPads().getValues()[0], true};
      })
      .Case([](MatMulOp product) {
        return product.getType().getRank() > 2 &&
                       Tensor(product.getRhs()).rank() == 2
                   ? std::optional(Reach())
                   : std::nullopt;
      })
      .Default([](Operation *) { return std::nullopt; });
}

/// Broadcasts, and views of weights, are fused only with readers in their own
/// block.
Value BandBuilder::copyViews(Value x) {
  Operation *op = x.getDefiningOp();
  if (!isa_and_present<BroadcastOp>(op) && !isStoredNarrow(x) &&
      !stripViews(x).getDefiningOp<ConstantOp>())
    return x;
  IRMapping mapping;
  for (Value operand : op->getOperands())
    mapping.map(operand, copyViews(operand));
  return builder.clone(*op, mapping)->getResult(0);
}

Tensor BandBuilder::cut(Tensor x, const Rows &rows) {
  Shape shape = x.shape();
  shape[0] = 1;
  shape[1] = rows.count;
  Tensor source = copyViews(x);
  if (auto repeated = source.getDefiningOp<BroadcastOp>();
      repeated &&
      product(ArrayRef(shapeOf(repeated.getInput().getType())).take_front(2)) ==
          1)
    return b.broadcast(repeated.getInput(), shape);
  return b.slice(b.slice(source, 0, sample, 1), 1, rows.first, rows.count);
}

Tensor BandBuilder::buildOp(Operation *op, const Rows &rows) {
  std::optional<Reach> reach = reachOf(op);
  Rows read = rows;
  Dim pad;
  if (reach) {
    // A band at an edge is moved inside, so that all are equally high.
    Dim size = Tensor(op->getOperand(0)).size(1),
        top = rows.first * reach->stride - reach->pad;
    read = {top, (rows.count - 1) * reach->stride + reach->span};
    if (reach->isPadded) {
      read.count = max(min(read.count, size), 1);
      read.first = clamp(top, 0, size - read.count);
      pad = read.first - top;
    }
  }
  IRMapping mapping;
  for (auto [number, operand] : llvm::enumerate(op->getOperands()))
    mapping.map(operand, number == 0 || isPointwise(op)
                             ? Value(build(operand, read))
                             : copyViews(operand));
  Operation *copy = builder.clone(*op, mapping);
  Tensor whole = Value(op->getResult(0));
  copy->getResult(0).setType(
      tensorType(join({1, rows.count}, ArrayRef(whole.shape()).drop_front(2)),
                 whole.elementType()));
  TypeSwitch<Operation *>(copy).Case<ConvOp, PoolOp, WinogradOp>(
      [&](auto layer) {
        layer.setPadsAttr(
            b.dimsAttr(join(pad, layer.getPads().getValues().drop_front())));
      });
  return Value(copy->getResult(0));
}

Tensor BandBuilder::build(Tensor x, const Rows &rows) {
  std::pair key(Value(x), b.dimsAttr({rows.first, rows.count}));
  if (Tensor known = built.lookup(key))
    return known;
  Tensor band = chain.contains(x.getDefiningOp())
                    ? buildOp(x.getDefiningOp(), rows)
                    : cut(x, rows);
  return built[key] = band;
}

/// For the axes from `firstAxis` on.
static int64_t typicalBytes(Operation *op, int64_t firstAxis = 0) {
  Tensor x = Value(op->getResult(0));
  uint64_t bytes = byteWidth(x.elementType());
  for (int64_t axis : axisRange(firstAxis, x.rank()))
    bytes = llvm::SaturatingMultiply<uint64_t>(
        bytes, estimate(x, x.size(axis),
                        axis == 0      ? tuning::typicalBatch
                        : x.rank() > 3 ? tuning::typicalSide
                                       : tuning::typicalLength));
  return int64_t(std::min<uint64_t>(bytes, maxAxisSize));
}

/// The longest from the layer `first` on that ends far smaller than it gets, or
/// that adds its input to its third layer. It may be empty.
static Chain findChain(Operation *first, int64_t minBytes) {
  constexpr int64_t maxLayers = 3;
  auto earlier = [](Operation *a, Operation *b) {
    return a->isBeforeInBlock(b);
  };
  std::set<Operation *, decltype(earlier)> pending({first}, earlier);
  Chain chain;
  auto isTaken = [&](Value x) { return chain.contains(x.getDefiningOp()); };
  size_t kept = 0, liveUses = 0;
  int64_t layers = 0, largest = 0;
  bool isResidual = false;
  while (!pending.empty() && std::ssize(chain) < tuning::maxKernelOps) {
    Operation *op = pending.extract(pending.begin()).value();
    // A layer starts from the only value that is still needed, and a large one.
    if (reachOf(op)
            ? ++layers > maxLayers || liveUses > 1 ||
                  llvm::any_of(op->getOperands().drop_front(), isTaken) ||
                  (layers > 1 && 4 * typicalBytes(chain.back()) < minBytes)
            : !isPointwise(op))
      break;
    if (reachOf(op) && layers > 1)
      largest = std::max(largest, typicalBytes(chain.back()));
    liveUses -= llvm::count_if(op->getOperands(), isTaken);
    chain.insert(op);
    isResidual |= layers == maxLayers &&
                  llvm::is_contained(op->getOperands(), first->getOperand(0));
    if (liveUses == 0 && largest >= minBytes &&
        (2 * typicalBytes(op) <= largest || isResidual) &&
        !isa<DequantizeOp>(op))
      kept = chain.size();
    liveUses += op->getResult(0).getNumUses();
    for (Operation *user : op->getUsers())
      pending.insert(first->getBlock()->findAncestorOpInBlock(*user));
  }
  return Chain(chain.begin(), chain.begin() + kept);
}

/// The last op's rows in a band. If a few fewer divide them, all bands are
/// alike.
static int64_t chooseHeight(const Chain &chain, int64_t bandBytes) {
  int64_t rowBytes = 1, rowsEach = 1, least = 1;
  for (Operation *op : llvm::reverse(chain)) {
    rowBytes = std::max(rowBytes, rowsEach * typicalBytes(op, 2));
    std::optional<Reach> reach = reachOf(op);
    if (!reach)
      continue;
    // Shared rows, and weights that each band reads again, must be a small
    // part.
    least = std::max({least, isa<MatMulOp>(op) ? tuning::typicalLength : 1,
                      op == chain.front() ? 1
                                          : 8 * (reach->span - reach->stride) /
                                                (rowsEach * reach->stride)});
    rowsEach = std::min(rowsEach * reach->stride, tuning::typicalSide);
  }
  int64_t height = std::max(bandBytes / rowBytes, least);
  Dim rows = Tensor(chain.back()->getResult(0)).size(1);
  for (int64_t fewer = height; 2 * fewer > height; --fewer)
    if (mod(rows, fewer) == 0)
      return fewer;
  return height;
}

static void formBands(const Chain &chain, int64_t height, StringRef symbol) {
  Tensor whole = Value(chain.back()->getResult(0));
  remark(chain.front(),
         "it starts a chain that runs on bands of " + Twine(height) + " rows");
  OpBuilder builder(chain.back());
  TensorBuilder b(builder, whole.getLoc());
  Dim counter = Dim::data(symbol), step = max(counter, 0), rows = whole.size(1),
      bands = ceilDiv(rows, height), sample = floorDiv(step, max(bands, 1)),
      first = (step - sample * max(bands, 1)) * height;
  auto loop = LoopOp::create(
      builder, whole.getLoc(), TypeRange(whole.getType()), ValueRange(),
      builder.getStrArrayAttr(symbol), b.dimsAttr(Dim(0)),
      b.dimsAttr(isLess(counter, whole.size(0) * bands)));
  builder.createBlock(&loop.getRegion());
  Dim count = mod(rows, height) == 0 ? height
              : bands == 1           ? rows
                                     : clamp(rows - first, 1, height);
  Tensor band =
      BandBuilder(builder, chain, sample).build(whole, {first, count});
  ExitOp::create(builder, whole.getLoc(), Value(band), b.dimsAttr(counter + 1));
  whole.replaceAllUsesWith(loop.getResult(0));
}

namespace {
struct FormBands : impl::FormBandsBase<FormBands> {
  using Base::Base;

  void runOnModel(Block &body) override {
    int64_t least = minBytes > 0 ? minBytes : tuning::minBandedBytes, loops = 0;
    // The symbols stay distinct if the pass is run again.
    body.walk([&](LoopOp) { ++loops; });
    DenseSet<Operation *> taken;
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(body))) {
      if (taken.contains(op) || !reachOf(op))
        continue;
      Chain chain = findChain(op, least);
      if (chain.empty() ||
          llvm::any_of(chain, [&](Operation *x) { return taken.contains(x); }))
        continue;
      taken.insert_range(chain);
      formBands(chain,
                chooseHeight(chain, std::min(least / 4, tuning::bandBytes)),
                "band" + std::to_string(loops++));
    }
    if (!taken.empty())
      eraseDeadOps(body);
  }
};
} // namespace
} // namespace oc

// Pooling, and the operators that put windows back.

#include "frontend/ops/Pools.h"

#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Windows.h"

namespace oc::frontend {

static Axes kernelShape(Node &node, size_t rank) {
  if (!node.has("kernel_shape"))
    refuse("attribute 'kernel_shape' is missing");
  return perAxis(node, "kernel_shape", rank, 1);
}

static Placement placePool(Node &node, GraphBuilder &b, Tensor x) {
  Shape sizes = spatialShape(b, x);
  return {node, b, sizes,
          llvm::to_vector_of<Dim>(kernelShape(node, sizes.size())),
          /*isPool=*/true};
}

static Tensor pool(GraphBuilder &b, nn::Pooling kind, Tensor x,
                   const Placement &at) {
  Type element = kind == nn::Pooling::ArgMax ? b.int64Type() : x.elementType();
  Axes window = llvm::map_to_vector<4>(at.window, std::mem_fn(&Dim::getOffset));
  return channelsFirst(
      b, b.create<nn::PoolOp>(at.resultType(x.size(0), x.size(1), element),
                              kind, channelsLast(b, x), window, at.strides,
                              at.dilations, b.dimsAttr(at.leadingPads),
                              /*unpadded=*/false));
}

/// Turns row-major positions within one channel of `x` into MaxPool's indices.
static Tensor flatIndices(GraphBuilder &b, Tensor positions, Tensor x,
                          bool columnMajor) {
  Shape spatial = spatialShape(b, x);
  if (columnMajor) {
    Tensor rest = positions;
    positions = b.index(0);
    for (const Dim &size : llvm::reverse(spatial)) {
      positions = b.add(b.mul(positions, b.index(size)),
                        b.apply<nn::RemOp>(rest, b.index(size)));
      rest = b.div(rest, b.index(size));
    }
  }
  Shape planes = nn::join({x.size(0), x.size(1)}, Shape(spatial.size(), 1));
  Tensor plane = b.reshape(b.iota(nn::product(planes)), planes);
  return b.add(b.mul(plane, b.index(nn::product(spatial))), positions);
}

static void convertMaxPool(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  Placement at = placePool(node, b, x);
  node.setOutput(pool(b, nn::Pooling::Max, x, at));
  bool columnMajor = node.strictFlag("storage_order");
  if (node.wantsOutput(1))
    node.setOutput(
        flatIndices(b, pool(b, nn::Pooling::ArgMax, x, at), x, columnMajor), 1);
}

Tensor averagePool(Node &node, GraphBuilder &b, Tensor x, bool countsOverhang) {
  Placement at = placePool(node, b, x);
  Tensor sums = pool(b, nn::Pooling::Sum, x, at);
  bool countsPads = node.flag("count_include_pad");
  if (countsPads && countsOverhang)
    return b.div(sums, b.scalar(nn::product(at.window), x.elementType()));
  if (at.isUnpadded) {
    Dim taps = 1;
    for (auto [size, window, dilation] :
         llvm::zip(spatialShape(b, x), at.window, at.dilations))
      taps *= nn::min(window, nn::ceilDiv(size, dilation));
    return b.div(sums, b.scalar(taps, x.elementType()));
  }
  Shape counted{1, 1};
  for (auto [size, before, after] :
       llvm::zip(spatialShape(b, x), at.leadingPads, at.trailingPads))
    counted.push_back(countsPads ? size + std::exchange(before, 0) + after
                                 : size);
  Tensor counts =
      pool(b, nn::Pooling::Sum, b.full(counted, x.elementType(), 1), at);
  // A dilated window may miss the input altogether, and then its mean is 0.
  return b.div(sums, b.max(counts, 1.0));
}

static void convertAveragePool(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0);
  // This follows ONNX Runtime where a window is larger than the padded input.
  bool countsOverhang = node.opset() < 19 && !node.flag("ceil_mode");
  node.setOutput(b.cast(averagePool(node, b, b.widen(x), countsOverhang),
                        x.elementType()));
}

static void convertLpPool(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0);
  auto p = static_cast<double>(integerIn(node, "p", 1, INT32_MAX, 2));
  Tensor sums =
      pool(b, nn::Pooling::Sum, b.apply<nn::PowOp>(b.abs(b.widen(x)), p),
           placePool(node, b, x));
  node.setOutput(b.cast(p == 2 ? b.sqrt(sums) : b.apply<nn::PowOp>(sums, 1 / p),
                        x.elementType()));
}

static void convertMaxUnpool(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0),
         indices = b.requireShape(node.input(1), x.shape(), "I");
  size_t rank = spatialShape(b, x).size();
  Axes window = kernelShape(node, rank),
       strides = perAxis(node, "strides", rank, 1),
       pads = perAxis(node, "pads", 2 * rank, 0);
  Shape shape = x.shape();
  for (auto [axis, size] : llvm::enumerate(llvm::drop_begin(shape, 2)))
    size = nn::max((size - 1) * strides[axis] + window[axis] - pads[axis] -
                       pads[rank + axis],
                   0);
  if (Tensor given = node.optionalInput(2))
    shape = b.readShape(b.requireLength(given, x.rank(), "output_shape"));
  indices = requireBelow(b, indices, nn::product(shape), "I");
  Tensor y = b.scatter(b.full({nn::product(shape), 1}, x.elementType(), 0),
                       b.flatten(indices), b.reshape(x, {x.numElements(), 1}));
  node.setOutput(b.reshape(y, shape));
}

/// The windows that overlap on an axis, or 0 if `sumShifted` cannot take it.
static int64_t countOverlaps(const Placement &at, size_t axis) {
  constexpr int64_t most = 16;
  int64_t taps = at.window[axis].asConstant().value_or(0),
          stride = at.strides[axis],
          overlaps = llvm::divideCeilSigned(taps, stride);
  return overlaps <= most &&
                 (stride == 1 || (at.dilations[axis] == 1 && stride <= taps))
             ? overlaps
             : 0;
}

/// Puts the windows of `[planes, window..., counts...]` back, an axis at a
/// time. Tap `q * stride + r` of window `i` lands on `(i + q) * stride + r`, so
/// the taps of each `q` are a shifted copy.
static Tensor sumShifted(GraphBuilder &b, Tensor x, const Placement &at,
                         ArrayRef<Dim> sizes) {
  for (auto [axis, size] : llvm::enumerate(sizes)) {
    int64_t overlaps = countOverlaps(at, axis), stride = at.strides[axis],
            step = at.dilations[axis], along = std::ssize(sizes) + 1;
    x = b.pad(x, 1, 0, overlaps * stride - x.size(1));
    Tensor sum;
    for (int64_t q : llvm::seq(overlaps)) {
      Tensor shifted = b.pad(b.slice(x, 1, q * stride, stride), along, q * step,
                             (overlaps - 1 - q) * step);
      sum = sum ? b.add(sum, shifted) : shifted;
    }
    x = b.moveAxis(sum, 1, along--);
    Shape shape = x.shape();
    shape[along] *= stride;
    shape.erase(shape.begin() + along + 1);
    Dim end = at.leadingPads[axis] + size;
    x = b.pad(b.reshape(x, shape), along, 0, nn::max(end - shape[along], 0));
    x = b.slice(x, along, at.leadingPads[axis], size);
  }
  return x;
}

static void convertCol2Im(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  Shape sizes = b.readShape(node.input(1));
  Shape window = b.readShape(
      b.requireLength(node.input(2), std::ssize(sizes), "block_shape"));
  b.require(x.rank() == 3 && !sizes.empty(),
            "input shape {} does not fit image shape {}", {x.shape(), sizes});
  Placement at(node, b, sizes, window);
  Dim taps = nn::product(window),
      channels = b.abbreviate(nn::floorDiv(x.size(1), taps)),
      blocks = nn::product(at.counts);
  x = b.requireShape(x, {x.size(0), channels * taps, blocks}, "the input");
  Dim planes = x.size(0) * channels;
  Shape shape = nn::join({x.size(0), channels}, sizes);
  if (x.isFloat() && llvm::all_of(llvm::seq(sizes.size()), [&](size_t axis) {
        return countOverlaps(at, axis) > 0;
      })) {
    for (Dim &count : at.counts) {
      b.require(nn::isLess(-1, count),
                "a block of {} does not fit image shape {}", {window, sizes});
      count = nn::max(count, 0);
    }
    x = b.reshape(x, nn::join(nn::join(planes, window), at.counts));
    return node.setOutput(b.reshape(sumShifted(b, x, at, sizes), shape));
  }

  Tensor pixels = b.index(0), isInside = b.full({}, b.boolType(), 1);
  for (int64_t axis : axisRange(0, std::ssize(sizes))) {
    Tensor positions = at.tapPositions(b, axis);
    pixels = b.add(b.mul(pixels, b.index(sizes[axis])), positions);
    isInside = b.both(isInside, b.isInside(positions, sizes[axis]));
  }
  Tensor y =
      b.scatter(b.full({nn::product(sizes), planes}, x.elementType(), 0),
                b.flatten(b.select(isInside, pixels, -1.0)),
                b.transpose(b.reshape(x, {planes, taps * blocks}), {1, 0}),
                nn::Reduction::Sum);
  node.setOutput(b.reshape(b.transpose(y, {1, 0}), shape));
}

void registerPools(Registry &registry) {
  registry.add("AveragePool", 1, convertAveragePool);
  registry.add("Col2Im", 18, convertCol2Im);
  registry.add("LpPool", 2, convertLpPool);
  registry.add("MaxPool", 1, convertMaxPool);
  registry.add("MaxUnpool", 9, convertMaxUnpool);
}

} // namespace oc::frontend

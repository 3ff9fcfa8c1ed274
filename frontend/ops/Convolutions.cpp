// Conv and DeformConv.

#include "frontend/ops/Convolutions.h"

#include "frontend/graph/Registry.h"
#include "frontend/ops/Interpolation.h"
#include "frontend/ops/Windows.h"

namespace oc::frontend {

Shape windowOf(Node &node, GraphBuilder &b, Tensor &filter) {
  if (node.has("kernel_shape"))
    for (auto [axis, size] :
         llvm::zip(axisRange(2, filter.rank()),
                   perAxis(node, "kernel_shape", filter.rank() - 2, 1)))
      filter = b.requireSize(filter, axis, size, "the weight tensor");
  return Shape(ArrayRef(filter.shape()).drop_front(2));
}

int64_t readGroups(Node &node, GraphBuilder &b, Tensor &x, Tensor filter,
                   function_ref<Dim(int64_t groups)> channels) {
  GraphBuilder::requireSameType(x, filter);
  int64_t groups = node.integer("group", 1);
  b.require(filter.rank() == x.rank() && groups >= 1 && groups <= INT32_MAX
                ? nn::isEqual(x.size(1), channels(groups)) *
                      nn::isEqual(nn::mod(filter.size(0), groups), 0)
                : 0,
            "weights of shape {} with group {} do not fit input shape {}",
            {filter.shape(), Dim(groups), x.shape()});
  x = b.slice(x, 1, 0, channels(groups));
  return groups;
}

static Tensor finishConvolution(GraphBuilder &b, Tensor y, Tensor bias) {
  return channelsFirst(
      b, bias ? b.add(y, b.requireLength(bias, y.size(-1), "the bias")) : y);
}

Tensor convolve(Node &node, GraphBuilder &b, Tensor x, Tensor filter,
                Tensor bias) {
  Shape sizes = spatialShape(b, x);
  int64_t groups = readGroups(node, b, x, filter, [&](int64_t count) {
    return filter.size(1) * count;
  });
  Placement at(node, b, sizes, windowOf(node, b, filter));
  Axes order = axisRange(2, x.rank());
  order.append({1, 0});
  Tensor y = b.create<nn::ConvOp>(
      at.resultType(x.size(0), filter.size(0), x.elementType()),
      channelsLast(b, x), b.transpose(filter, order), /*fill=*/nullptr,
      at.strides, at.dilations, b.dimsAttr(at.leadingPads), groups,
      at.isUnpadded);
  return finishConvolution(b, y, bias);
}

static void convertConv(Node &node, GraphBuilder &b) {
  node.setOutput(convolve(node, b, node.floatInput(0), node.input(1),
                          node.optionalInput(2)));
}

static void convertConvTranspose(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0), filter = node.input(1);
  node.setOutput(convolveTransposed(node, b, x, filter, node.optionalInput(2)));
}

/// Samples the taps of every window, and then multiplies as a 1x1 convolution.
static void convertDeformConv(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0), filter = node.input(1);
  Shape sizes = spatialShape(b, x);
  int64_t groups = readGroups(node, b, x, filter, [&](int64_t count) {
    return filter.size(1) * count;
  });
  Placement at(node, b, sizes, windowOf(node, b, filter));
  int64_t sets = node.integer("offset_group", 1), rank = std::ssize(sizes);
  b.require(sets >= 1 ? nn::isEqual(nn::mod(x.size(1), sets), 0) : 0,
            "offset_group {} does not divide {} channels",
            {Dim(sets), x.size(1)});
  Dim batch = x.size(0), taps = nn::product(at.window),
      pixels = nn::product(at.counts);

  // Every position is in a tensor of shape [batch, pixels, taps, sets].
  auto perTap = [&](size_t number, int64_t values, StringRef what) {
    Tensor given = b.requireShape(
        node.floatInput(number),
        nn::join({batch, sets * taps * values}, at.counts), what);
    return b.transpose(b.reshape(given, {batch, sets, taps, values, pixels}),
                       {0, 4, 2, 1, 3});
  };
  Tensor offsets = perTap(2, rank, "offset");
  SmallVector<Taps> axes;
  for (int64_t axis : axisRange(0, rank)) {
    Tensor regular =
        b.broadcast(at.tapPositions(b, axis), nn::join(at.window, at.counts));
    regular =
        b.cast(b.transpose(b.reshape(regular, {taps, pixels, 1}), {1, 0, 2}),
               x.elementType());
    axes.push_back(
        zeroOutside(b, linearTaps(b, b.add(regular, b.pick(offsets, 4, axis))),
                    sizes[axis]));
  }
  Tensor planes = channelsLast(
      b, b.reshape(x, nn::join({batch * sets, nn::floorDiv(x.size(1), sets)},
                               sizes)));
  Tensor samples = interpolate(
      b, planes, b.reshape(b.iota(batch * sets), {batch, 1, 1, sets}), axes);
  if (node.optionalInput(4))
    samples = b.mul(samples, perTap(4, 1, "mask"));

  Tensor weights =
      b.transpose(b.reshape(filter, {filter.size(0), filter.size(1), 1, taps}),
                  {2, 3, 1, 0});
  Tensor y = b.create<nn::ConvOp>(
      nn::tensorType({batch, pixels, 1, filter.size(0)}, x.elementType()),
      b.reshape(samples, {batch, pixels, taps, x.size(1)}), weights,
      /*fill=*/nullptr, Axes{1, 1}, Axes{1, 1}, b.dimsAttr({0, 0}), groups,
      /*unpadded=*/true);
  node.setOutput(finishConvolution(
      b, b.reshape(y, nn::join(nn::join(batch, at.counts), filter.size(0))),
      node.optionalInput(3)));
}

void registerConvolutions(Registry &registry) {
  registry.add("Conv", 1, convertConv);
  registry.add("ConvTranspose", 1, convertConvTranspose);
  registry.add("DeformConv", 19, convertDeformConv);
}

} // namespace oc::frontend

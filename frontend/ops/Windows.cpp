// Convolution and pooling. ONNX has channels first and the dialect has them
// last; the transposes between neighbouring layers cancel later.

#include "frontend/ops/Windows.h"

#include "frontend/Registry.h"

namespace oc::frontend {
namespace {
/// Where a window is placed along each spatial axis.
struct Placement {
  Axes strides, dilations;
  Shape leadingPads, counts;
  bool isUnpadded = false;
};
} // namespace

static Tensor channelsLast(Builder &b, Tensor x) {
  Axes order = axisRange(1, x.rank());
  order.front() = 0;
  order.push_back(1);
  return b.transpose(x, order);
}

static Tensor channelsFirst(Builder &b, Tensor x) {
  Axes order = axisRange(0, x.rank() - 1);
  order.insert(order.begin() + 1, x.rank() - 1);
  return b.transpose(x, order);
}

/// An attribute with `count` entries, each at least `least`, its default.
static Axes perAxis(Node &node, StringRef name, size_t count, int64_t least) {
  Axes values = node.integers(name);
  if (values.empty())
    values.assign(count, least);
  if (values.size() != count || *llvm::min_element(values) < least ||
      *llvm::max_element(values) > INT32_MAX)
    refuse("{0} is [{1}], but needs {2} entries of at least {3}", name,
           llvm::make_range(values.begin(), values.end()), count, least);
  return values;
}

static Placement placeWindow(Node &node, Builder &b, Tensor x,
                             ArrayRef<Dim> window, bool ceilMode) {
  size_t rank = window.size();
  Placement result{perAxis(node, "strides", rank, 1),
                   perAxis(node, "dilations", rank, 1),
                   {},
                   {}};
  Axes pads = perAxis(node, "pads", 2 * rank, 0);
  StringRef mode =
      node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (mode != "NOTSET" && *llvm::max_element(pads) > 0)
    refuse("pads cannot be combined with auto_pad {0}", mode);

  result.isUnpadded =
      !mode.starts_with("SAME") && !ceilMode && *llvm::max_element(pads) == 0;

  Shape shape = x.shape();
  for (auto [axis, size, stride, dilation] : llvm::enumerate(
           ArrayRef(shape).drop_front(2), result.strides, result.dilations)) {
    Dim span = (window[axis] - 1) * dilation + 1, pad = pads[axis], count;
    Dim slack = size + pad + pads[rank + axis] - span;
    if (mode.starts_with("SAME")) {
      count = nn::ceilDiv(size, stride);
      Dim total = nn::max((count - 1) * stride + span - size, 0);
      pad = nn::floorDiv(total + (mode == "SAME_LOWER"), 2);
    } else if (ceilMode) {
      // A last window that would start in the far padding is dropped.
      count = nn::ceilDiv(slack, stride) + 1;
      count = count - nn::isLess(size + pad - 1, (count - 1) * stride);
    } else {
      count = nn::floorDiv(slack, stride) + 1;
    }
    b.require(nn::max(nn::isLess(0, count), nn::isEqual(size, 0)),
              "a window of {} does not fit input shape {}",
              {Shape(window), x.shape()});
    result.leadingPads.push_back(pad);
    result.counts.push_back(b.abbreviate(nn::max(count, 0)));
  }
  return result;
}

static RankedTensorType resultType(Tensor x, const Placement &placement,
                                   const Dim &channels, Type element) {
  return nn::tensorType(
      nn::join(nn::join(x.size(0), placement.counts), channels), element);
}

Tensor convolve(Node &node, Builder &b, Tensor x, Tensor filter, Tensor bias) {
  b.require(x.rank() >= 3, "input shape {} has no spatial axis", {x.shape()});
  Builder::requireSameType(x, filter);
  int64_t groups = node.integer("group", 1), rank = x.rank();
  b.require(filter.rank() == rank && groups >= 1 && groups <= INT32_MAX
                ? nn::isEqual(x.size(1), filter.size(1) * groups) *
                      nn::isEqual(nn::mod(filter.size(0), groups), 0)
                : 0,
            "weights of shape {} with group {} do not fit input shape {}",
            {filter.shape(), Dim(groups), x.shape()});
  x = b.slice(x, 1, 0, filter.size(1) * groups);
  if (node.has("kernel_shape"))
    for (auto [axis, size] : llvm::zip(
             axisRange(2, rank), perAxis(node, "kernel_shape", rank - 2, 1)))
      filter = b.requireSize(filter, axis, size, "the weight tensor");

  Dim features = filter.size(0);
  Shape window(ArrayRef(filter.shape()).drop_front(2));
  Placement at = placeWindow(node, b, x, window, /*ceilMode=*/false);
  Axes filterOrder = axisRange(2, rank);
  filterOrder.append({1, 0});
  Tensor y = b.create<nn::ConvOp>(
      resultType(x, at, features, x.elementType()), channelsLast(b, x),
      b.transpose(filter, filterOrder), /*fill=*/nullptr, at.strides,
      at.dilations, b.dimsAttr(at.leadingPads), groups, at.isUnpadded);
  if (bias)
    y = b.add(y, b.requireLength(bias, features, "the bias"));
  return channelsFirst(b, y);
}

static void convertConv(Node &node, Builder &b) {
  Tensor x = node.floatInput(0), filter = node.input(1),
         bias = node.optionalInput(2);
  Builder::requireSameType(x, filter);
  Tensor y = convolve(node, b, b.widen(x), b.widen(filter),
                      bias ? b.widen(bias) : bias);
  node.setOutput(b.cast(y, x.elementType()));
}

/// Turns row-major positions within one channel of `x` into MaxPool's indices.
static Tensor flatIndices(Builder &b, Tensor positions, Tensor x,
                          bool columnMajor) {
  auto number = [&](const Dim &value) {
    return b.scalar(value, b.int64Type());
  };
  Shape spatial(ArrayRef(x.shape()).drop_front(2));
  if (columnMajor) {
    Tensor rest = positions;
    positions = number(0);
    for (const Dim &size : llvm::reverse(spatial)) {
      Tensor outer = b.div(rest, number(size));
      Tensor coordinate = b.sub(rest, b.mul(outer, number(size)));
      positions = b.add(b.mul(positions, number(size)), coordinate);
      rest = outer;
    }
  }
  Shape planes = nn::join({x.size(0), x.size(1)}, Shape(spatial.size(), 1));
  Tensor plane = b.reshape(b.iota(nn::product(planes)), planes);
  return b.add(b.mul(plane, number(nn::product(spatial))), positions);
}

static void convertMaxPool(Node &node, Builder &b) {
  Tensor x = node.input(0);
  b.require(x.rank() >= 3, "input shape {} has no spatial axis", {x.shape()});
  if (!node.has("kernel_shape"))
    refuse("attribute 'kernel_shape' is missing");
  Axes window = perAxis(node, "kernel_shape", x.rank() - 2, 1);
  Placement at = placeWindow(node, b, x, llvm::to_vector_of<Dim>(window),
                             node.flag("ceil_mode"));
  auto pool = [&](nn::Pooling kind, Type element) {
    return channelsFirst(
        b, b.create<nn::PoolOp>(resultType(x, at, x.size(1), element), kind,
                                channelsLast(b, x), window, at.strides,
                                at.dilations, b.dimsAttr(at.leadingPads)));
  };
  node.setOutput(pool(nn::Pooling::Max, x.elementType()));
  bool columnMajor = node.flag("storage_order");
  if (node.wantsOutput(1))
    node.setOutput(flatIndices(b, pool(nn::Pooling::ArgMax, b.int64Type()), x,
                               columnMajor),
                   1);
}

void registerWindows(Registry &registry) {
  registry.add("Conv", 1, convertConv);
  registry.add("MaxPool", 1, convertMaxPool);
}

} // namespace oc::frontend

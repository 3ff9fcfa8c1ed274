#include "frontend/ops/Windows.h"

namespace oc::frontend {

Shape spatialShape(GraphBuilder &b, Tensor x) {
  b.require(x.rank() >= 3, "input shape {} has no spatial axis", {x.shape()});
  return Shape(ArrayRef(x.shape()).drop_front(2));
}

Axes perAxis(Node &node, StringRef name, size_t count, int64_t least) {
  Axes values = node.integers(name);
  if (values.empty())
    values.assign(count, least);
  if (values.size() != count || *llvm::min_element(values) < least ||
      *llvm::max_element(values) > INT32_MAX)
    refuse("{0} is [{1}], but needs {2} entries of at least {3}", name,
           llvm::make_range(values.begin(), values.end()), count, least);
  return values;
}

StringRef paddingMode(Node &node) {
  if (node.has("auto_pad") && node.text("auto_pad").empty())
    return "NOTSET";
  return node.choice("auto_pad",
                     {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

/// If `size` is `max(floordiv(n, k), less(0, n))`, as a pool leaves it, those
/// two operands.
static std::optional<std::pair<Dim, Dim>> matchPooledSize(const Dim &size) {
  const nn::Atom *larger = size.asAtom();
  if (!larger || larger->kind != nn::Atom::Max)
    return std::nullopt;
  const Dim &share = larger->operands[0], &isPresent = larger->operands[1];
  const nn::Atom *quotient = share.asAtom();
  if (!quotient || quotient->kind != nn::Atom::FloorDiv ||
      quotient->operands[1].bounds().low < 1 ||
      isPresent != nn::isLess(0, quotient->operands[0]))
    return std::nullopt;
  return std::pair(share, isPresent);
}

/// The windows of a pool, each of which needs `span` elements beside the
/// padding. ONNX Runtime rounds their number toward zero, so the first may
/// overhang by less than a stride.
static Dim countPoolWindows(const Dim &size, int64_t span, int64_t stride) {
  auto whole = [&](const Dim &x) { return nn::floorDiv(x - span, stride) + 1; };
  if (span <= 1 || stride == 1)
    return whole(size);
  int64_t tooFew = std::max<int64_t>(span - stride, 0);
  // Without this, each pool of a chain would double the formula.
  if (auto parts = matchPooledSize(size); parts && tooFew == 0)
    return nn::max(whole(parts->first), parts->second);
  return nn::max(whole(size), nn::isLess(tooFew, size));
}

Placement::Placement(Node &node, GraphBuilder &b, ArrayRef<Dim> sizes,
                     ArrayRef<Dim> window, bool isPool)
    : window(window), strides(perAxis(node, "strides", sizes.size(), 1)),
      dilations(perAxis(node, "dilations", sizes.size(), 1)) {
  Axes pads = perAxis(node, "pads", 2 * sizes.size(), 0);
  StringRef mode = paddingMode(node);
  if (mode != "NOTSET" && *llvm::max_element(pads) > 0) {
    if (!isPool)
      refuse("pads cannot be combined with auto_pad {0}", mode);
    pads.assign(pads.size(), 0); // auto_pad wins, as in ONNX Runtime
  }
  bool ceilMode = isPool && node.strictFlag("ceil_mode");
  isUnpadded =
      !mode.starts_with("SAME") && !ceilMode && *llvm::max_element(pads) == 0;

  for (auto [axis, size, stride, dilation] :
       llvm::enumerate(sizes, strides, dilations)) {
    Dim span = (window[axis] - 1) * dilation + 1, before = pads[axis],
        after = pads[sizes.size() + axis], count;
    Dim slack = size + before + after - span;
    if (mode.starts_with("SAME")) {
      count = nn::ceilDiv(size, stride);
      Dim needed = (count - 1) * stride + span - size,
          total = nn::max(needed, 0);
      bool isLower = mode == "SAME_LOWER";
      before = nn::floorDiv(total + isLower, 2);
      after = total - before;
      // ONNX's formula for a pool's padding has no lower bound, so windows with
      // gaps between them are centered. Half of it rounds toward zero.
      if (isPool && span.getOffset() + 1 < stride)
        before = before - nn::floorDiv(nn::max(-needed - isLower, 0), 2);
    } else if (ceilMode) {
      // A last window that would start in the far padding is dropped.
      count = nn::ceilDiv(slack, stride) + 1;
      count = count - nn::isLess(size + before - 1, (count - 1) * stride);
    } else if (isPool) {
      count = countPoolWindows(size, (size - slack).getOffset(), stride);
    } else {
      count = nn::floorDiv(slack, stride) + 1;
    }
    // As in ONNX Runtime, a pool may have no result, but not fewer.
    Dim fits = isPool && !mode.starts_with("SAME")
                   ? nn::isLess(-2 * stride, slack)
                   : nn::isLess(0, count);
    b.require(nn::max(fits, nn::isEqual(size, 0)),
              "a window of {} does not fit spatial sizes {}",
              {Shape(window), Shape(sizes)});
    leadingPads.push_back(before);
    trailingPads.push_back(after);
    counts.push_back(b.abbreviate(count));
  }
}

Tensor Placement::tapPositions(GraphBuilder &b, int64_t axis) const {
  Shape shape = nn::join(window, counts);
  Tensor starts = b.mul(b.positions(shape, std::ssize(window) + axis),
                        b.index(strides[axis]));
  return b.add(b.sub(starts, b.index(leadingPads[axis])),
               b.mul(b.positions(shape, axis), b.index(dilations[axis])));
}

} // namespace oc::frontend

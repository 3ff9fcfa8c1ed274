#include "frontend/builder/VaryingTensor.h"

namespace oc::frontend {

using Case = VaryingTensor::Case;

Shape VaryingTensor::conditions() const {
  return llvm::map_to_vector<4>(cases, std::mem_fn(&Case::holds));
}

const Case *VaryingTensor::find(size_t rank) const {
  const Case *found = llvm::find_if(
      cases, [&](const Case &own) { return own.shape.size() == rank; });
  return found == cases.end() ? nullptr : found;
}

bool VaryingTensor::addRanksOf(const VaryingTensor &other) {
  size_t count = cases.size();
  for (Shape shape : llvm::map_range(other.cases, std::mem_fn(&Case::shape))) {
    if (find(shape.size()))
      continue;
    // A size that both sides have stays simple. Data may not be known here.
    for (Dim &size : shape)
      size = size.dependsOnData() ? 0 : size;
    cases.push_back({0, shape});
  }
  std::ranges::sort(cases, std::greater(),
                    [](const Case &own) { return own.shape.size(); });
  return cases.size() > count;
}

/// What `property` gives for the case that holds.
static Dim ofCase(ArrayRef<Case> cases, function_ref<Dim(Shape)> property) {
  Dim fallback = property(cases.back().shape), value = fallback;
  for (const Case &own : cases.drop_back())
    value += own.holds * (property(own.shape) - fallback);
  return value;
}

Dim VaryingTensor::rank() const {
  return ofCase(cases, [](const Shape &shape) { return std::ssize(shape); });
}

Tensor VaryingTensor::padded(GraphBuilder &b) const {
  size_t greatest = cases.front().shape.size();
  Shape shape;
  for (size_t axis : llvm::seq(greatest))
    shape.push_back(b.abbreviate(ofCase(cases, [&](const Shape &own) {
      return nn::join(Shape(greatest - own.size(), 1), own)[axis];
    })));
  return b.reshape(elements, shape);
}

SmallVector<size_t> findOpenCases(const GraphBuilder &b,
                                  ArrayRef<Dim> conditions) {
  SmallVector<size_t> open;
  for (auto [number, condition] : llvm::enumerate(conditions)) {
    if (b.isKnown(condition))
      return {number};
    if (!b.isKnown(1 - condition))
      open.push_back(number);
  }
  // If none is left, no call gets here.
  return open.empty() ? SmallVector<size_t>{0} : open;
}

int64_t fixSize(GraphBuilder &b, const Dim &size, int64_t limit) {
  if (size.isConstant())
    return size.getOffset();
  b.require(nn::isLess(size, limit + 1),
            "a list has {} entries, but at most {} are supported where only a "
            "call shows their number; --shape can fix it",
            {size, Dim(limit)});
  Shape conditions;
  for (int64_t value = limit; value >= 0; --value)
    if (b.isKnown(conditions.emplace_back(nn::isEqual(size, value))))
      return value;
  throw NeedsCases(conditions);
}

VaryingTensor squeezeAll(GraphBuilder &b, Tensor x) {
  Shape sizes, stays, places;
  Dim rank;
  int64_t fewest = 0;
  for (const Dim &size : x.shape()) {
    Dim isOther = 1 - nn::isLess(0, nn::isEqual(size, 1));
    if (isOther == 0)
      continue;
    sizes.push_back(size);
    stays.push_back(isOther);
    places.push_back(rank);
    rank += isOther;
    fewest += isOther == 1;
  }
  auto shapeOfRank = [&](int64_t count) {
    Shape shape;
    if (count == fewest || count == std::ssize(sizes)) {
      for (auto [size, isOther] : llvm::zip_equal(sizes, stays))
        if (count > fewest || isOther == 1)
          shape.push_back(size);
      return shape;
    }
    for (int64_t axis : axisRange(0, count)) {
      Dim chosen;
      for (auto [size, isOther, place] : llvm::zip_equal(sizes, stays, places))
        chosen += isOther * nn::isLess(0, nn::isEqual(place, axis)) * size;
      shape.push_back(b.nameSize(chosen));
    }
    return shape;
  };
  VaryingTensor result(x, {});
  Dim isLeft = 1;
  for (int64_t count = std::ssize(sizes); count >= fewest; --count) {
    Dim holds = count == fewest ? isLeft : nn::isLess(count - 1, rank) * isLeft;
    result.cases.push_back({holds, shapeOfRank(count)});
    isLeft = 1 - nn::isLess(count - 1, rank);
  }
  return result;
}

} // namespace oc::frontend

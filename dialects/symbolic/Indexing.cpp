#include "dialects/symbolic/Indexing.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace oc::nn {

Dim linearize(ArrayRef<Dim> index, ArrayRef<Dim> shape) {
  Dim offset;
  for (auto [position, size] : llvm::zip_equal(index, shape))
    offset = offset * size + position;
  return offset;
}

Index delinearize(Dim offset, ArrayRef<Dim> shape) {
  Index index(shape.size());
  // Axes of size 1 stay at 0, so the first other axis needs no division.
  size_t first = 0;
  while (first < shape.size() && shape[first] == 1)
    ++first;
  if (first == shape.size())
    return index;
  for (size_t axis = shape.size() - 1; axis > first; --axis) {
    Dim quotient = floorDiv(offset, shape[axis]);
    index[axis] = offset - quotient * shape[axis];
    offset = quotient;
  }
  index[first] = offset;
  return index;
}

/// The fewest leading axes of `a` and of `b` that hold equally many elements.
static std::pair<size_t, size_t> matchingPrefixes(ArrayRef<Dim> a,
                                                  ArrayRef<Dim> b) {
  for (size_t i = 1; i < a.size(); ++i) {
    Dim elements = product(a.take_front(i));
    for (size_t j = 1; j < b.size(); ++j)
      if (elements == product(b.take_front(j)))
        return {i, j};
  }
  return {a.size(), b.size()};
}

Index reshapeIndex(ArrayRef<Dim> index, ArrayRef<Dim> from, ArrayRef<Dim> to) {
  // Each group of axes is mapped on its own, so that an axis that the reshape
  // leaves alone keeps its position whatever is known about the others.
  Index result;
  while (!to.empty()) {
    auto [i, j] = matchingPrefixes(from, to);
    result.append(delinearize(
        linearize(index.take_front(i), from.take_front(i)), to.take_front(j)));
    index = index.drop_front(i);
    from = from.drop_front(i);
    to = to.drop_front(j);
  }
  return result;
}

std::optional<Rearrangement>
reshapeFirst(ArrayRef<Dim> from, ArrayRef<int64_t> order, ArrayRef<Dim> to) {
  // Axes of size 1 can go anywhere, so the others are numbered without them.
  Shape moved;
  SmallVector<int64_t> origins;
  for (int64_t axis : order) {
    if (from[axis] == 1)
      continue;
    moved.push_back(from[axis]);
    origins.push_back(axis - llvm::count(from.take_front(axis), 1));
  }
  // Each axis of `to` goes where the group of axes that it comes from was.
  SmallVector<int64_t> places;
  for (size_t next = 0; places.size() < to.size();) {
    if (to[places.size()] == 1) {
      places.push_back(places.empty() ? -1 : places.back());
      continue;
    }
    auto [merged, split] = matchingPrefixes(ArrayRef(moved).drop_front(next),
                                            to.drop_front(places.size()));
    if (merged == 0)
      return std::nullopt;
    for (size_t i = 1; i < merged; ++i)
      if (origins[next + i] != origins[next + i - 1] + 1)
        return std::nullopt;
    places.append(split, origins[next]);
    next += merged;
  }
  auto axes = llvm::to_vector(llvm::seq<int64_t>(std::ssize(to)));
  std::ranges::stable_sort(axes, {},
                           [&](int64_t axis) { return places[axis]; });
  return Rearrangement{Shape(applyPermutation(to, axes)),
                       invertPermutationVector(axes)};
}

Shape join(ArrayRef<Dim> front, ArrayRef<Dim> back) {
  Shape joined(front);
  llvm::append_range(joined, back);
  return joined;
}

} // namespace oc::nn

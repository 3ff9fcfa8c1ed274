#include "frontend/graph/Paths.h"

#include "frontend/builder/ShapeFolding.h"

namespace oc::frontend {

void Paths::add(ArrayRef<StringRef> names, function_ref<OnnxValues()> convert) {
  std::map<size_t, OnnxValues> results;
  fork.forEach([&](size_t number) {
    current = number;
    OnnxValues outputs = convert();
    results[number] = outputs;
  });
  open = llvm::to_vector(llvm::make_first_range(results));
  for (auto [position, name] : llvm::enumerate(names)) {
    if (name.empty())
      continue;
    OnnxValues &all = values[name] = OnnxValues(conditions.size());
    for (const auto &[number, outputs] : results)
      all[number] = outputs[position];
  }
}

static bool areAlike(const OnnxValue &a, const OnnxValue &b) {
  if (!a.tensor || !b.tensor || a.tensor.rank() != b.tensor.rank())
    return false;
  // Such a list is often a shape, from which a rank comes back.
  return (a.tensor.isFloat() || a.tensor.getType() == b.tensor.getType() ||
          !a.tensor.type().hasStaticShape() ||
          !b.tensor.type().hasStaticShape()) &&
         knownElements(a.tensor) == knownElements(b.tensor);
}

bool Paths::haveConverged() const {
  return llvm::all_of(llvm::make_second_range(values), [&](const auto &all) {
    return llvm::all_of(llvm::drop_begin(open), [&](size_t number) {
      return areAlike(all[open.front()], all[number]);
    });
  });
}

void Paths::joinInto(llvm::StringMap<OnnxValue> &joined) {
  OnnxValues results = fork.join([&](size_t number) {
    return llvm::map_to_vector<1>(
        llvm::make_second_range(values),
        [&](const OnnxValues &all) { return all[number]; });
  });
  for (auto [name, value] :
       llvm::zip_equal(llvm::make_first_range(values), results))
    joined[name] = value;
}

} // namespace oc::frontend

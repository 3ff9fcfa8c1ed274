#include "frontend/ops/ml/Features.h"

#include "llvm/ADT/StringExtras.h"

namespace oc::frontend {

Tensor numericInput(Node &node, size_t number) {
  Tensor x = node.input(number);
  if (x.isString() || x.isBool() || nn::isSmallType(x.elementType()))
    refuse("input {0} is {1}, but must be of integers or floats", number,
           OnnxValue(x).describe());
  return x;
}

Tensor asRows(GraphBuilder &b, Tensor x) {
  if (x.rank() > 2)
    refuse("the input has shape {0}, but must be a matrix or one row",
           toString(x.shape()));
  return x.rank() == 2 ? x : b.reshape(x, {1, x.numElements()});
}

template <typename T>
static Tensor vectorOfType(GraphBuilder &b, ArrayRef<T> elements, Type type) {
  StringRef bytes(reinterpret_cast<const char *>(elements.data()),
                  elements.size() * sizeof(T));
  return b.constant(
      nn::makeConstant(nn::tensorType(Dim(std::ssize(elements)), type),
                       llvm::MemoryBuffer::getMemBufferCopy(bytes)));
}

Tensor constantVector(GraphBuilder &b, ArrayRef<float> elements) {
  return vectorOfType(b, elements, b.floatType());
}

Tensor constantVector(GraphBuilder &b, ArrayRef<int32_t> elements) {
  return vectorOfType(b, elements, b.int32Type());
}

Tensor constantVector(GraphBuilder &b, ArrayRef<int64_t> elements) {
  return vectorOfType(b, elements, b.int64Type());
}

StringRef whichAttribute(Node &node, ArrayRef<StringRef> attributes) {
  SmallVector<StringRef> present, filled;
  for (StringRef attribute : attributes) {
    node.ignore(attribute);
    if (node.has(attribute))
      (node.isEmptyList(attribute) ? present : filled).push_back(attribute);
  }
  if (filled.size() > 1 || (filled.empty() && present.empty()))
    refuse("it must have exactly one of the attributes {0}",
           llvm::join(attributes, ", "));
  return filled.empty() ? present.front() : filled.front();
}

} // namespace oc::frontend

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

Tensor featureRows(Node &node, GraphBuilder &b, const Dim &features) {
  Tensor x = asRows(b, b.cast(numericInput(node), b.floatType()));
  b.require(nn::isEqual(x.size(1), features),
            "the input has {} features, but the model takes {}",
            {x.size(1), features});
  return b.slice(x, 1, 0, features);
}

Tensor constantVector(GraphBuilder &b, StringRef bytes, Type elementType) {
  Dim length = std::ssize(bytes) / nn::byteWidth(elementType);
  return b.constant(
      nn::makeConstant(nn::tensorType(length, elementType),
                       llvm::MemoryBuffer::getMemBufferCopy(bytes)));
}

Tensor constantVector(GraphBuilder &b, ArrayRef<StringRef> elements) {
  return b.strings(elements, Dim(std::ssize(elements)));
}

template <typename T>
static StringRef bytesOf(ArrayRef<T> elements) {
  return {reinterpret_cast<const char *>(elements.data()),
          elements.size() * sizeof(T)};
}

Tensor constantVector(GraphBuilder &b, ArrayRef<float> elements) {
  return constantVector(b, bytesOf(elements), b.floatType());
}

Tensor constantVector(GraphBuilder &b, ArrayRef<int32_t> elements) {
  return constantVector(b, bytesOf(elements), b.int32Type());
}

Tensor constantVector(GraphBuilder &b, ArrayRef<int64_t> elements) {
  return constantVector(b, bytesOf(elements), b.int64Type());
}

Tensor constantList(Node &node, GraphBuilder &b, StringRef attribute,
                    int64_t length) {
  SmallVector<float> values = node.reals(attribute);
  if (std::ssize(values) != length)
    refuse("attribute '{0}' has {1} values, but must have {2}", attribute,
           values.size(), length);
  return constantVector(b, values);
}

Tensor constantRows(Node &node, GraphBuilder &b, StringRef attribute,
                    int64_t rows) {
  SmallVector<float> values = node.reals(attribute);
  if (values.empty() || std::ssize(values) % rows != 0)
    refuse("attribute '{0}' has {1} values, which do not make {2} rows",
           attribute, values.size(), rows);
  return b.reshape(constantVector(b, values),
                   {rows, std::ssize(values) / rows});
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

Tensor keyList(Node &node, GraphBuilder &b, StringRef strings,
               StringRef integers) {
  StringRef given = whichAttribute(node, {strings, integers});
  if (node.isEmptyList(given))
    refuse("attribute '{0}' is empty", given);
  return given == strings ? constantVector(b, node.texts(given))
                          : constantVector(b, node.integers(given));
}

} // namespace oc::frontend

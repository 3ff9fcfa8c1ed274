// A tensor that `onnx-run` owns, and the files that hold one.

#pragma once

#include "dialects/Namespaces.h"
#include "onnx_compile/session.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/Allocator.h"

#include <random>

namespace onnx {
class TensorProto;
} // namespace onnx

namespace oc {

struct Array {
  static Array copyOf(const OcOutput &output);
  /// Floats are uniform in [-1, 1). Integers are 0 or 1, which are valid as
  /// indices and masks, and strings spell those.
  static Array random(OcType type, std::vector<int64_t> shape,
                      std::mt19937_64 &generator);

  OcTensor view() const;
  size_t size() const { return bytes.size() / oc_type_info(type).size; }
  unsigned elementBits() const;
  /// Null for a type that is not a float.
  const llvm::fltSemantics *floatSemantics() const;
  bool isSigned() const;
  /// Every number of every type is exact in this one.
  long double at(size_t position) const;
  StringRef stringAt(size_t position) const;
  /// For a person: a string in quotes and cut short, or a number with at most
  /// `digits` digits if it is a float.
  std::string spell(size_t position, int digits = 6) const;
  /// "float32 [1, 3]"
  std::string describe() const;

  /// These add elements, and leave `shape` to the caller.
  void appendString(StringRef text);
  void appendBits(uint64_t value);
  void append(const Array &source, size_t start, size_t count);

  std::string name;
  OcType type = OC_FLOAT32;
  std::vector<int64_t> shape;
  /// Row-major. A string is an `OcString` whose text is in `texts`.
  std::string bytes;
  std::shared_ptr<llvm::BumpPtrAllocator> texts;
};

/// The bytes that such an array takes. Throws if there cannot be one.
size_t byteCount(OcType type, ArrayRef<int64_t> shape);

/// A text from a file or a model, made safe and short for a terminal.
std::string excerpt(StringRef text);

/// These throw `onnx_compile::Error`, with no file name in the message.
Array parseNpy(StringRef contents);
void printNpy(raw_ostream &os, const Array &array);
Array fromProtobuf(const onnx::TensorProto &tensor);
onnx::TensorProto toProtobuf(const Array &array);

} // namespace oc

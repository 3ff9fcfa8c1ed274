// Turns numpy's arrays into tensors and back. Only `Array.cpp` sees numpy's own
// interface.

#pragma once

#include "onnx_compile/model.h"
#include "python/Object.h"

#include <optional>
#include <span>
#include <vector>

namespace oc::python {

/// Must be called before anything else here.
void importNumpy();

/// The value of each `OcType`, by numpy's name for it.
Object listTypeCodes();

/// An input or output of a model or a node.
class Port {
public:
  Port(const OcValueInfo &info);

  /// Its name, type, shape and form.
  Object describe() const;
  PyObject *name() const { return text.get(); }
  /// The place of the port with that name.
  static size_t find(std::span<const Port> ports, PyObject *name,
                     const char *kind);

  /// `value` as an array that a library can read in place.
  Object asArray(PyObject *value) const;
  /// The elements of what `asArray` gave. `strides` holds the tensor's.
  OcTensor asTensor(const Object &array, std::vector<int64_t> &strides) const;
  /// The elements of `value`, of whatever type, if it is an array that a
  /// library can write in place.
  std::optional<OcTensor> asBuffer(PyObject *value) const;
  OcType type() const { return info->type; }
  OcForm form() const { return info->form; }
  /// An array of a contiguous tensor's elements, which `owner` keeps alive.
  Object view(const OcTensor &tensor, Object owner) const;

private:
  Object convert(PyObject *value) const;
  Object asStrings(PyObject *value) const;

  const OcValueInfo *info;
  Object text, dtype;
};

/// A new array with the elements of a tensor. One of strings must be
/// contiguous, and gives an array of objects.
Object copyToArray(const OcTensor &tensor);

int64_t countElements(const OcTensor &tensor);
/// The memory of a contiguous tensor.
std::span<const char> bytesOf(const OcTensor &tensor);

} // namespace oc::python

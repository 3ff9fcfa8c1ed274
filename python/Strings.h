// Turns Python's strings into a library's and back, and tensors into dicts.

#pragma once

#include "onnx_compile/model.h"
#include "python/Object.h"

#include <span>

namespace oc::python {

/// Points `strings` to the UTF-8 of each of the list's `items`. One that is
/// neither `str` nor `bytes` is spelled as by `str`, as in ONNX Runtime. The
/// list then owns the texts. `name` is the input's.
void borrowTexts(const Object &items, std::span<OcString> strings,
                 const char *name);

/// Fills `items`, which are null, with a new reference to each string.
void decodeTexts(std::span<const OcString> strings, PyObject **items);

/// The dict, or the list of them, for an `OC_MAP_VALUES` and its keys. As in
/// ONNX Runtime they are sorted by key, and the last of equal keys counts.
Object makeMaps(const OcTensor &values, const OcTensor &keys);

} // namespace oc::python

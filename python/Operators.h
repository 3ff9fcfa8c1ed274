// Lets Python functions compute the operators that a model leaves to the
// program.

#pragma once

#include "onnx_compile/model.h"
#include "python/Object.h"

#include <span>
#include <vector>

namespace oc::python {

/// The nodes whose operators the program supplies.
std::span<const OcNode> suppliedNodes(const OcModel &model);

/// Computes a node by `compute`, as `_native.pyi` describes it. After an
/// exception the call has failed, and Python's error indicator is set.
/// `texts` then owns the strings among the results.
void computeNode(PyObject *compute, OcNodeCall &call,
                 std::vector<Object> &texts);

} // namespace oc::python

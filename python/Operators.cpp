#include "python/Operators.h"

#include "python/Array.h"
#include "python/Errors.h"

#include <algorithm>

namespace oc::python {

std::span<const OcNode> suppliedNodes(const OcModel &model) {
  if (model.abi_version < 2)
    return {};
  return {model.supplied_nodes, model.supplied_node_count};
}

static Object valueOf(const OcAttribute &attribute) {
  auto oneOrAll = [&](const auto *items, auto convert) {
    return attribute.kind >= OC_ATTRIBUTE_FLOATS
               ? Object::list(std::span(items, attribute.count), convert)
               : convert(*items);
  };
  switch (attribute.kind) {
  case OC_ATTRIBUTE_FLOAT:
  case OC_ATTRIBUTE_FLOATS:
    return oneOrAll(attribute.floats, [](float value) {
      return Object(PyFloat_FromDouble(value));
    });
  case OC_ATTRIBUTE_INT:
  case OC_ATTRIBUTE_INTS:
    return oneOrAll(attribute.ints, [](int64_t value) {
      return Object(PyLong_FromLongLong(value));
    });
  case OC_ATTRIBUTE_STRING:
  case OC_ATTRIBUTE_STRINGS:
    return oneOrAll(attribute.strings, [](const OcString &value) {
      return Object(PyUnicode_DecodeUTF8(
          value.data, static_cast<Py_ssize_t>(value.size), "surrogateescape"));
    });
  case OC_ATTRIBUTE_TENSOR:
    return copyToArray(*attribute.tensor);
  }
  return Object::borrow(Py_None);
}

static Object callFunction(PyObject *compute, const OcNodeCall &call) {
  const OcNode &node = *call.node;
  // Copies, since the function may keep or change its arguments.
  Object inputs = Object::list(
      std::span(call.inputs, node.input_count), [](const OcTensor &input) {
        return input.type ? copyToArray(input) : Object::borrow(Py_None);
      });
  Object attributes = Object::list(
      std::span(node.attributes, node.attribute_count),
      [](const OcAttribute &attribute) {
        return Object(PyTuple_Pack(2, Object::text(attribute.name).get(),
                                   valueOf(attribute).get()));
      });
  Object types = Object::list(
      std::span(call.outputs, node.output_count), [](const OcTensor &output) {
        return Object::text(oc_type_info(output.type).name);
      });
  return Object(PyObject_CallFunctionObjArgs(
      compute, Object::text(node.operator_name).get(),
      Object::text(node.name).get(), inputs.get(), attributes.get(),
      types.get(), nullptr));
}

static void storeResults(const Object &results, OcNodeCall &call,
                         std::vector<Object> &texts) {
  for (size_t i = 0; i < call.node->output_count; ++i) {
    Object array(PySequence_GetItem(results.get(), static_cast<Py_ssize_t>(i)));
    std::vector<int64_t> strides;
    Port port(call.node->outputs[i]);
    if (port.type() == OC_STRING)
      array =
          Object::borrow(texts.emplace_back(port.asArray(array.get())).get());
    OcTensor result = port.asTensor(array, strides);
    void *memory = oc_allocate_result(&call, i, result.rank, result.shape);
    if (!memory)
      return;
    std::ranges::copy(bytesOf(result), static_cast<char *>(memory));
  }
}

void computeNode(PyObject *compute, OcNodeCall &call,
                 std::vector<Object> &texts) {
  texts.clear();
  PyObject *done = guarded([&] {
    Object results = callFunction(compute, call);
    storeResults(results, call, texts);
    return results;
  });
  if (!done)
    oc_fail(&call, "its function has raised an exception");
  Py_XDECREF(done);
}

} // namespace oc::python

#include "python/Array.h"

#include "python/Errors.h"
#include "python/Strings.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <functional>
#include <numeric>

namespace oc::python {

void importNumpy() {
  if (_import_array() < 0)
    throw Raised();
}

Object listTypeCodes() {
  // C++ gives `OcType` no more bits than its greatest value has.
  constexpr int codeLimit = 32;
  Object codes(PyDict_New());
  for (int code = 0; code < codeLimit; ++code)
    if (OcTypeInfo type = oc_type_info(static_cast<OcType>(code));
        type.size > 0 &&
        PyDict_SetItemString(codes.get(), type.name,
                             Object(PyLong_FromLong(code)).get()) < 0)
      throw Raised();
  return codes;
}

static PyArrayObject *asNumpy(PyObject *array) {
  return reinterpret_cast<PyArrayObject *>(array);
}

static PyArray_Descr *asDescriptor(PyObject *dtype) {
  return reinterpret_cast<PyArray_Descr *>(dtype);
}

static Object dtypeOf(OcType type) {
  if (type >= OC_BFLOAT16)
    Object registersTypes(PyImport_ImportModule("ml_dtypes"));
  return Object(PyObject_CallMethod(
      Object(PyImport_ImportModule("numpy")).get(), "dtype", "s",
      type == OC_STRING ? "object" : oc_type_info(type).name));
}

static Object borrowElements(const OcTensor &tensor, Object dtype) {
  std::vector<npy_intp> strides;
  for (uint32_t axis = 0; tensor.strides && axis < tensor.rank; ++axis)
    strides.push_back(tensor.strides[axis] *
                      static_cast<int64_t>(oc_type_info(tensor.type).size));
  return Object(PyArray_NewFromDescr(
      &PyArray_Type, asDescriptor(dtype.release()),
      static_cast<int>(tensor.rank), tensor.shape,
      strides.empty() ? nullptr : strides.data(),
      const_cast<void *>(tensor.data), NPY_ARRAY_CARRAY, nullptr));
}

Port::Port(const OcValueInfo &info)
    : info(&info), text(Object::text(info.name)), dtype(dtypeOf(info.type)) {}

Object Port::describe() const {
  Object shape =
      Object::list(std::span(info->dims, info->rank), [](const OcDim &dim) {
        return dim.symbol ? Object::text(dim.symbol)
                          : Object(PyLong_FromLongLong(dim.size));
      });
  return Object(Py_BuildValue("OsOi", name(), oc_type_info(info->type).name,
                              shape.get(), int(info->form)));
}

size_t Port::find(std::span<const Port> ports, PyObject *name,
                  const char *kind) {
  for (size_t i = 0; i < ports.size() && PyUnicode_Check(name); ++i)
    if (PyUnicode_Compare(ports[i].name(), name) == 0)
      return i;
  rejectArgument(std::string("the model has no ") + kind + " " +
                 Object(PyObject_Repr(name)).str());
}

Object Port::convert(PyObject *value) const {
  return Object(PyObject_CallMethod(
      Object(PyImport_ImportModule("onnx_compile._conversion")).get(),
      "to_array", "OOO", name(), value, dtype.get()));
}

/// The elements of the result are `OcString`s. It owns their texts, which
/// another thread could otherwise take out of the caller's array.
Object Port::asStrings(PyObject *value) const {
  Object given = PyArray_CheckExact(value) && PyArray_ISOBJECT(asNumpy(value))
                     ? Object::borrow(value)
                     : convert(value);
  PyArrayObject *array = asNumpy(given.get());
  Object items(
      PyArray_ToList(asNumpy(Object(PyArray_Ravel(array, NPY_CORDER)).get())));
  Object strings(PyArray_New(&PyArray_Type, PyArray_NDIM(array),
                             PyArray_DIMS(array), NPY_VOID, nullptr, nullptr,
                             sizeof(OcString), 0, nullptr));
  borrowTexts(items,
              {static_cast<OcString *>(PyArray_DATA(asNumpy(strings.get()))),
               static_cast<size_t>(PyArray_SIZE(asNumpy(strings.get())))},
              info->name);
  if (PyArray_SetBaseObject(asNumpy(strings.get()), items.release()) < 0)
    throw Raised();
  return strings;
}

Object Port::asArray(PyObject *value) const {
  if (info->type == OC_STRING)
    return asStrings(value);
  if (!PyArray_Check(value))
    return convert(value);
  PyArray_Descr *given = PyArray_DESCR(asNumpy(value)),
                *wanted = asDescriptor(dtype.get());
  if (given == wanted && PyArray_ISALIGNED(asNumpy(value)))
    return Object::borrow(value);
  if (!PyArray_CanCastTypeTo(given, wanted, NPY_EQUIV_CASTING))
    rejectArgument(std::string("input '") + info->name + "' has type " +
                   Object::borrow(reinterpret_cast<PyObject *>(given)).str() +
                   ", but the model takes " + oc_type_info(info->type).name);
  return Object(PyArray_FromAny(value, asDescriptor(Py_NewRef(dtype.get())), 0,
                                0, NPY_ARRAY_ALIGNED, nullptr));
}

OcTensor Port::asTensor(const Object &value,
                        std::vector<int64_t> &strides) const {
  PyArrayObject *array = asNumpy(value.get());
  OcTensor tensor{info->type, static_cast<uint32_t>(PyArray_NDIM(array)),
                  PyArray_DIMS(array), nullptr, PyArray_DATA(array)};
  if (!PyArray_IS_C_CONTIGUOUS(array)) {
    strides.clear();
    for (npy_intp bytes : std::span(PyArray_STRIDES(array), tensor.rank))
      strides.push_back(bytes /
                        static_cast<int64_t>(oc_type_info(tensor.type).size));
    tensor.strides = strides.data();
  }
  return tensor;
}

std::optional<OcTensor> Port::asBuffer(PyObject *value) const {
  PyArrayObject *array = asNumpy(value);
  if (info->type == OC_STRING || info->form == OC_MAP_VALUES ||
      !PyArray_Check(value) || !PyArray_ISCARRAY(array))
    return std::nullopt;
  OcType type = info->type;
  if (PyArray_Descr *given = PyArray_DESCR(array);
      !PyArray_EquivTypes(given, asDescriptor(dtype.get()))) {
    Object name(PyObject_Str(reinterpret_cast<PyObject *>(given))),
        codes = listTypeCodes();
    PyObject *code = PyDict_GetItem(codes.get(), name.get());
    if (!code)
      return std::nullopt;
    type = static_cast<OcType>(PyLong_AsLong(code));
  }
  return OcTensor{type, static_cast<uint32_t>(PyArray_NDIM(array)),
                  PyArray_DIMS(array), nullptr, PyArray_DATA(array)};
}

Object Port::view(const OcTensor &tensor, Object owner) const {
  Object array = borrowElements(tensor, Object::borrow(dtype.get()));
  if (PyArray_SetBaseObject(asNumpy(array.get()), owner.release()) < 0)
    throw Raised();
  return array;
}

Object copyToArray(const OcTensor &tensor) {
  if (tensor.type == OC_STRING) {
    Object array(PyArray_SimpleNew(static_cast<int>(tensor.rank), tensor.shape,
                                   NPY_OBJECT));
    decodeTexts({static_cast<const OcString *>(tensor.data),
                 static_cast<size_t>(countElements(tensor))},
                static_cast<PyObject **>(PyArray_DATA(asNumpy(array.get()))));
    return array;
  }
  Object borrowed = borrowElements(tensor, dtypeOf(tensor.type));
  return Object(PyArray_NewCopy(asNumpy(borrowed.get()), NPY_CORDER));
}

int64_t countElements(const OcTensor &tensor) {
  return std::accumulate(tensor.shape, tensor.shape + tensor.rank, int64_t(1),
                         std::multiplies());
}

std::span<const char> bytesOf(const OcTensor &tensor) {
  return {static_cast<const char *>(tensor.data),
          countElements(tensor) * oc_type_info(tensor.type).size};
}

} // namespace oc::python

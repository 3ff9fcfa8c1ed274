#include "python/Strings.h"

#include "python/Array.h"
#include "python/Errors.h"

#include <algorithm>

namespace oc::python {

/// Puts `item` in a list, and returns it.
static PyObject *replaceItem(const Object &list, Py_ssize_t place,
                             Object item) {
  PyObject *borrowed = item.get();
  if (PyList_SetItem(list.get(), place, item.release()) < 0)
    throw Raised();
  return borrowed;
}

void borrowTexts(const Object &items, std::span<OcString> strings,
                 const char *name) {
  for (Py_ssize_t i = 0; i < std::ssize(strings); ++i) {
    PyObject *item = PyList_GetItem(items.get(), i);
    if (!item)
      throw Raised();
    if (!PyUnicode_Check(item) && !PyBytes_Check(item)) {
      if (PySequence_Check(item) || PyDict_Check(item))
        rejectArgument(std::string("input '") + name + "' has a " +
                       Object(PyType_GetName(Py_TYPE(item))).str() +
                       " where a string must be");
      item = replaceItem(items, i, Object(PyObject_Str(item)));
    }
    Py_ssize_t size = 0;
    const char *data =
        PyUnicode_Check(item) ? PyUnicode_AsUTF8AndSize(item, &size) : nullptr;
    if (!data && PyUnicode_Check(item)) {
      // The library names the element that has a lone surrogate.
      PyErr_Clear();
      item = replaceItem(
          items, i,
          Object(PyUnicode_AsEncodedString(item, "utf-8", "surrogatepass")));
    }
    if (!data) {
      data = PyBytes_AsString(item);
      size = PyBytes_Size(item);
    }
    strings[i] = {data, static_cast<size_t>(size)};
  }
}

void decodeTexts(std::span<const OcString> strings, PyObject **items) {
  // A library's equal strings have one address, so labels that repeat can share
  // an object.
  constexpr size_t mostRemembered = 4093;
  std::vector<std::pair<const char *, PyObject *>> recent(
      std::min(strings.size(), mostRemembered));
  for (const auto &[data, size] : strings) {
    auto &[address, object] =
        recent[reinterpret_cast<uintptr_t>(data) % recent.size()];
    if (object && address == data)
      Py_INCREF(object);
    else
      object = Object(PyUnicode_DecodeUTF8(data, static_cast<Py_ssize_t>(size),
                                           nullptr))
                   .release();
    address = data;
    *items++ = object;
  }
}

/// An element of a contiguous tensor.
static Object elementAt(const OcTensor &tensor, int64_t offset) {
  const void *element = static_cast<const char *>(tensor.data) +
                        offset * oc_type_info(tensor.type).size;
  switch (tensor.type) {
  case OC_FLOAT32:
    return Object(PyFloat_FromDouble(*static_cast<const float *>(element)));
  case OC_INT64:
    return Object(PyLong_FromLongLong(*static_cast<const int64_t *>(element)));
  case OC_STRING: {
    const auto *text = static_cast<const OcString *>(element);
    return Object::text({text->data, text->size});
  }
  default:
    return Object(PyObject_CallMethod(
        copyToArray({tensor.type, 0, nullptr, nullptr, element}).get(), "item",
        nullptr));
  }
}

static void setEntry(const Object &map, PyObject *key, PyObject *value) {
  if (PyDict_SetItem(map.get(), key, value) < 0)
    throw Raised();
}

Object makeMaps(const OcTensor &values, const OcTensor &keys) {
  std::vector<Object> columns;
  columns.reserve(keys.shape[0]);
  Object sorted(PyList_New(0)), blank(PyDict_New());
  for (int64_t i = 0; i < keys.shape[0]; ++i)
    sorted.append(columns.emplace_back(elementAt(keys, i)));
  if (PyList_Sort(sorted.get()) < 0)
    throw Raised();
  // A copy of this has its order, and never has to grow.
  for (int64_t i = 0; i < keys.shape[0]; ++i)
    setEntry(blank, PyList_GetItem(sorted.get(), i), Py_None);

  int64_t offset = 0;
  auto nextMap = [&] {
    Object map(PyDict_Copy(blank.get()));
    for (const Object &key : columns)
      setEntry(map, key.get(), elementAt(values, offset++).get());
    return map;
  };
  if (values.rank == 1)
    return nextMap();
  Object maps(PyList_New(0));
  for (int64_t row = 0; row < values.shape[0]; ++row)
    maps.append(nextMap());
  return maps;
}

} // namespace oc::python

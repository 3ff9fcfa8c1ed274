// Python's objects and errors in C++, through the stable ABI.

#pragma once

#include <Python.h>

#include <string>
#include <utility>

namespace oc::python {

/// Python's error indicator is set.
struct Raised {};

/// Owns a reference, or is null. It must be destroyed with the GIL held.
class Object {
public:
  Object() = default;
  /// Takes over what a function of Python's has returned, and throws for null.
  explicit Object(PyObject *result) : pointer(result) {
    if (!result)
      throw Raised();
  }
  Object(Object &&other) noexcept : pointer(other.release()) {}
  Object &operator=(Object other) noexcept {
    std::swap(pointer, other.pointer);
    return *this;
  }
  ~Object() { Py_XDECREF(pointer); }

  static Object borrow(PyObject *object) { return Object(Py_XNewRef(object)); }

  /// Names and messages come from the model, and need not be valid UTF-8.
  static Object text(std::string_view bytes) {
    return Object(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes),
                                       "backslashreplace"));
  }

  /// A list of what `convert` makes of each item.
  static Object list(const auto &items, auto convert) {
    Object list(PyList_New(0));
    for (const auto &item : items)
      list.append(convert(item));
    return list;
  }

  PyObject *get() const { return pointer; }
  PyObject *release() { return std::exchange(pointer, nullptr); }

  void append(const Object &item) const {
    if (PyList_Append(pointer, item.get()) < 0)
      throw Raised();
  }

  /// As `str` gives it.
  std::string str() const {
    Object bytes(PyUnicode_AsEncodedString(Object(PyObject_Str(pointer)).get(),
                                           "utf-8", "backslashreplace"));
    return PyBytes_AsString(bytes.get());
  }

private:
  PyObject *pointer = nullptr;
};

void forEachItem(PyObject *iterable, auto visit) {
  Object items(PySequence_List(iterable));
  for (Py_ssize_t i = 0; i < PyList_Size(items.get()); ++i)
    visit(PyList_GetItem(items.get(), i));
}

} // namespace oc::python

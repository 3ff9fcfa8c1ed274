// The module `onnx_compile._native`, which `_native.pyi` describes.

#include "python/Errors.h"
#include "python/Library.h"

#include <algorithm>
#include <array>

namespace oc::python {

namespace {
struct Instance {
  PyObject head;
  Library *library;
};
} // namespace

static Library *&libraryOf(PyObject *self) {
  return reinterpret_cast<Instance *>(self)->library;
}

static PyObject *createInstance(PyTypeObject *type, PyObject *arguments,
                                PyObject *) {
  return guarded([&] {
    PyObject *encoded = nullptr;
    unsigned threads = 0;
    const char *cpu = "";
    PyObject *compute = nullptr, *sibling = nullptr;
    if (!PyArg_ParseTuple(arguments, "O&IsO|O!", PyUnicode_FSConverter,
                          &encoded, &threads, &cpu, &compute, type, &sibling))
      throw Raised();
    Object path(encoded), self(PyType_GenericAlloc(type, 0));
    libraryOf(self.get()) = new Library(PyBytes_AsString(encoded), threads, cpu,
                                        Object::borrow(compute),
                                        sibling ? libraryOf(sibling) : nullptr);
    return self;
  });
}

static void destroyInstance(PyObject *self) {
  Object type(reinterpret_cast<PyObject *>(Py_TYPE(self)));
  PyObject_GC_UnTrack(self);
  delete libraryOf(self);
  PyObject_GC_Del(self);
}

/// An operator's function may refer to its session. Python breaks such a cycle
/// at one of its other objects.
static int traverseInstance(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(self));
  if (libraryOf(self))
    Py_VISIT(libraryOf(self)->getCompute());
  return 0;
}

static PyObject *describeInstance(PyObject *self, PyObject *) {
  return guarded([&] { return libraryOf(self)->describe(); });
}

/// Python holds an `OcCancellation` as a bytearray, which it can copy and
/// pickle.
static OcCancellation *cancellationIn(PyObject *bytes) {
  if (!PyByteArray_Check(bytes) ||
      PyByteArray_Size(bytes) != sizeof(OcCancellation))
    rejectArgument("this is not a cancellation");
  return reinterpret_cast<OcCancellation *>(PyByteArray_AsString(bytes));
}

static PyObject *runInstance(PyObject *self, PyObject *const *arguments,
                             Py_ssize_t count) {
  std::array<PyObject *, 5> given{};
  if (count < 2 || count > std::ssize(given))
    return PyErr_Format(PyExc_TypeError, "run takes 2 to 5 arguments");
  std::replace_copy(arguments, arguments + count, given.begin(), Py_None,
                    static_cast<PyObject *>(nullptr));
  return guarded([&] {
    auto [names, feeds, cancellation, buffers, kernels] = given;
    return libraryOf(self)->run(
        {names, arguments[1], buffers, kernels,
         cancellation ? cancellationIn(cancellation) : nullptr});
  });
}

static PyObject *withState(PyObject *self, PyObject *arguments) {
  return guarded([&] {
    Py_ssize_t capacity = 0;
    int observes = 0;
    if (!PyArg_ParseTuple(arguments, "np", &capacity, &observes))
      throw Raised();
    Object other(PyType_GenericAlloc(Py_TYPE(self), 0));
    libraryOf(other.get()) = new Library(*libraryOf(self), capacity, observes);
    return other;
  });
}

static int64_t toInteger(PyObject *number) {
  int64_t value = PyLong_AsLongLong(number);
  if (PyErr_Occurred())
    throw Raised();
  return value;
}

static PyObject *stateLength(PyObject *self, PyObject *) {
  return guarded([&] {
    return Object(
        PyLong_FromLongLong(libraryOf(self)->stateSession().stateLength()));
  });
}

/// Runs `edit` on the library of `self`, and returns None.
static PyObject *editState(PyObject *self, auto edit) {
  return guarded([&] {
    edit(*libraryOf(self));
    return Object::borrow(Py_None);
  });
}

static PyObject *resetState(PyObject *self, PyObject *) {
  return editState(
      self, [](Library &library) { library.stateSession().resetState(); });
}

static PyObject *rewindState(PyObject *self, PyObject *argument) {
  return editState(self, [&](Library &library) {
    int64_t length = toInteger(argument);
    library.stateSession().rewindState(length);
  });
}

static PyObject *reorderState(PyObject *self, PyObject *samples) {
  return editState(self, [&](Library &library) {
    std::vector<int64_t> order;
    forEachItem(samples,
                [&](PyObject *item) { order.push_back(toInteger(item)); });
    library.stateSession().reorderState(order);
  });
}

static PyObject *getState(PyObject *self, PyObject *name) {
  return guarded([&] { return libraryOf(self)->getState(name); });
}

static PyObject *setState(PyObject *self, PyObject *arguments) {
  return editState(self, [&](Library &library) {
    PyObject *name = nullptr, *value = nullptr;
    if (!PyArg_ParseTuple(arguments, "OO", &name, &value))
      throw Raised();
    library.setState(name, value);
  });
}

static PyObject *setCancelled(PyObject *, PyObject *arguments) {
  return guarded([&] {
    PyObject *bytes = nullptr;
    int isCancelled = 0;
    if (!PyArg_ParseTuple(arguments, "Op", &bytes, &isCancelled))
      throw Raised();
    (isCancelled ? oc_cancel : oc_reset_cancellation)(cancellationIn(bytes));
    return Object::borrow(Py_None);
  });
}

static PyObject *setModuleSeed(PyObject *, PyObject *seed) {
  std::optional<uint64_t> bits;
  if (seed != Py_None)
    bits = PyLong_AsUnsignedLongLongMask(seed);
  if (PyErr_Occurred())
    return nullptr;
  setSeed(bits);
  Py_RETURN_NONE;
}

static Object createModule() {
  static PyMethodDef functions[] = {
      {"set_seed", setModuleSeed, METH_O,
       "Makes the calls of every session from now on draw repeatably.\n\n"
       "With None each session takes a new seed, as it does by default."},
      {"set_cancelled", setCancelled, METH_VARARGS},
      {}};
  static PyMethodDef methods[] = {
      {"describe", describeInstance, METH_NOARGS},
      {"run",
       reinterpret_cast<PyCFunction>(reinterpret_cast<void *>(runInstance)),
       METH_FASTCALL},
      {"with_state", withState, METH_VARARGS},
      {"state_length", stateLength, METH_NOARGS},
      {"reset_state", resetState, METH_NOARGS},
      {"rewind_state", rewindState, METH_O},
      {"reorder_state", reorderState, METH_O},
      {"get_state", getState, METH_O},
      {"set_state", setState, METH_VARARGS},
      {}};
  static PyType_Slot slots[] = {
      {Py_tp_new, reinterpret_cast<void *>(createInstance)},
      {Py_tp_dealloc, reinterpret_cast<void *>(destroyInstance)},
      {Py_tp_traverse, reinterpret_cast<void *>(traverseInstance)},
      {Py_tp_methods, methods},
      {}};
  static PyType_Spec library{"onnx_compile._native.Library", sizeof(Instance),
                             0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC, slots};
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "_native", nullptr, -1,
                                functions};

  importNumpy();
  reseedAfterForks();
  Object module(PyModule_Create(&definition));
  if (PyModule_AddIntConstant(module.get(), "CANCELLATION_BYTES",
                              sizeof(OcCancellation)) < 0 ||
      PyModule_AddStringConstant(module.get(), "VERSION", OC_VERSION) < 0 ||
      PyModule_AddObjectRef(module.get(), "TYPE_CODES", listTypeCodes().get()) <
          0 ||
      PyModule_AddObjectRef(module.get(), "Library",
                            Object(PyType_FromSpec(&library)).get()) < 0)
    throw Raised();
  return module;
}

} // namespace oc::python

PyMODINIT_FUNC PyInit__native() {
  return oc::python::guarded(oc::python::createModule);
}

// The module `onnx_compile._native`, which `_native.pyi` describes.

#include "python/Library.h"

namespace oc::python {

static PyObject *errorType;

namespace {
struct Instance {
  PyObject head;
  Library *library;
};
} // namespace

static Library *&libraryOf(PyObject *self) {
  return reinterpret_cast<Instance *>(self)->library;
}

/// Turns the exceptions of `body` into Python's.
static PyObject *guarded(auto body) {
  try {
    return body().release();
  } catch (const Raised &) {
  } catch (const std::bad_alloc &) {
    PyErr_NoMemory();
  } catch (const std::exception &error) {
    try {
      PyErr_SetObject(errorType, Object::text(error.what()).get());
    } catch (const Raised &) {
    }
  }
  return nullptr;
}

static PyObject *createInstance(PyTypeObject *type, PyObject *arguments,
                                PyObject *) {
  return guarded([&] {
    PyObject *encoded = nullptr;
    unsigned threads = 0;
    const char *cpu = "";
    if (!PyArg_ParseTuple(arguments, "O&Is", PyUnicode_FSConverter, &encoded,
                          &threads, &cpu))
      throw Raised();
    Object path(encoded), self(PyType_GenericAlloc(type, 0));
    libraryOf(self.get()) =
        new Library(PyBytes_AsString(encoded), threads, cpu);
    return self;
  });
}

static void destroyInstance(PyObject *self) {
  Object type(reinterpret_cast<PyObject *>(Py_TYPE(self)));
  delete libraryOf(self);
  PyObject_Free(self);
}

static PyObject *describeInstance(PyObject *self, PyObject *) {
  return guarded([&] { return libraryOf(self)->describe(); });
}

static PyObject *runInstance(PyObject *self, PyObject *const *arguments,
                             Py_ssize_t count) {
  if (count != 2)
    return PyErr_Format(PyExc_TypeError,
                        "run takes the outputs' names and the inputs");
  return guarded(
      [&] { return libraryOf(self)->run(arguments[0], arguments[1]); });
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
      {}};
  static PyMethodDef methods[] = {
      {"describe", describeInstance, METH_NOARGS},
      {"run",
       reinterpret_cast<PyCFunction>(reinterpret_cast<void *>(runInstance)),
       METH_FASTCALL},
      {}};
  static PyType_Slot slots[] = {
      {Py_tp_new, reinterpret_cast<void *>(createInstance)},
      {Py_tp_dealloc, reinterpret_cast<void *>(destroyInstance)},
      {Py_tp_methods, methods},
      {}};
  static PyType_Spec library{"onnx_compile._native.Library", sizeof(Instance),
                             0, Py_TPFLAGS_DEFAULT, slots};
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "_native", nullptr, -1,
                                functions};

  errorType =
      Object(PyErr_NewExceptionWithDoc(
                 "onnx_compile.Error",
                 "A model that cannot be compiled or loaded, or a failed call.",
                 PyExc_RuntimeError, nullptr))
          .release();
  importNumpy();
  reseedAfterForks();
  Object module(PyModule_Create(&definition));
  if (PyModule_AddObjectRef(module.get(), "Error", errorType) < 0 ||
      PyModule_AddStringConstant(module.get(), "VERSION", OC_VERSION) < 0 ||
      PyModule_AddObjectRef(module.get(), "Library",
                            Object(PyType_FromSpec(&library)).get()) < 0)
    throw Raised();
  return module;
}

} // namespace oc::python

PyMODINIT_FUNC PyInit__native() {
  return oc::python::guarded(oc::python::createModule);
}

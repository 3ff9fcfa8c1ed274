// Turns C++'s exceptions into those of `onnx_compile._exceptions`.

#pragma once

#include "onnx_compile/session.h"
#include "python/Object.h"

namespace oc::python {

[[noreturn]] inline void rejectArgument(const std::string &problem) {
  throw onnx_compile::RunError(OC_INVALID_ARGUMENT, problem);
}

/// Sets Python's error indicator to the exception of that name.
inline void setError(const char *kind, const char *message) {
  try {
    Object module(PyImport_ImportModule("onnx_compile._exceptions"));
    PyErr_SetObject(Object(PyObject_GetAttrString(module.get(), kind)).get(),
                    Object::text(message).get());
  } catch (const Raised &) {
  }
}

/// The result of `body`, or null with Python's error indicator set.
inline PyObject *guarded(auto body) {
  try {
    return body().release();
  } catch (const Raised &) {
  } catch (const std::bad_alloc &) {
    PyErr_NoMemory();
  } catch (const onnx_compile::RunError &error) {
    setError(error.status == OC_INVALID_ARGUMENT ||
                     error.status == OC_BUFFER_TOO_SMALL ||
                     error.status == OC_STATE_FULL
                 ? "InvalidArgument"
             : error.status == OC_MODEL_ERROR ? "ComputationError"
                                              : "Fail",
             error.what());
  } catch (const std::exception &error) {
    setError("Fail", error.what());
  }
  return nullptr;
}

} // namespace oc::python

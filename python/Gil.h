// Gives up Python's global lock during a call, and takes it for callbacks.

#pragma once

#include <Python.h>

#include <unistd.h>
#include <utility>

namespace oc::python {

/// One thread's hold on the GIL, which it has to begin with.
class Gil {
public:
  bool isHeld() const { return !released; }

  void release() {
    if (isHeld())
      released = PyEval_SaveThread();
  }

  void acquire() {
    try {
      if (!isHeld())
        PyEval_RestoreThread(std::exchange(released, nullptr));
    } catch (...) {
      // As Python ends it unwinds a daemon thread that asks for the GIL. The
      // frames above need the GIL or belong to a model, so the thread waits for
      // the process to end instead.
      for (;;)
        pause();
    }
  }

  /// Runs `body`, which must not throw, with the GIL.
  void holding(auto body) {
    bool wasHeld = isHeld();
    acquire();
    body();
    if (!wasHeld)
      release();
  }

private:
  PyThreadState *released = nullptr;
};

} // namespace oc::python

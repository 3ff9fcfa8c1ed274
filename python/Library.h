// Loads a compiled library and calls it on numpy arrays.

#pragma once

#include "python/Caller.h"

#include <optional>

namespace oc::python {

/// Starts every library's random draws again from `seed`, or from one of its
/// own.
void setSeed(std::optional<uint64_t> seed);
/// Keeps a forked process from repeating its parent's draws, unless a seed is
/// set.
void reseedAfterForks();

/// The arguments of `run`, which `_native.pyi` describes. Null stands for None.
struct Request {
  PyObject *names, *feeds, *buffers, *kernels;
  const OcCancellation *cancellation;
};

/// Its functions need the GIL, which `run` gives up while the model runs.
class Library {
public:
  /// With an empty `cpu` it runs the best variant. It shares the threads and
  /// the random draws of `sibling`, if there is one.
  Library(const char *path, uint32_t threads, std::string cpu, Object compute,
          const Library *sibling);
  /// The same model with one context of its own, and so with a state. Only such
  /// a library can run a model that has one. 0 is no capacity.
  Library(const Library &original, size_t capacity, bool observes);

  /// The inputs, the outputs, the metadata, the CPUs, the one that is used, the
  /// operators that the program must supply, and the states.
  Object describe() const;
  Object run(const Request &request);
  /// The only object of the user's that it refers to between calls.
  PyObject *getCompute() const { return compute.get(); }

  /// That of a library with a state, while no call is using it.
  onnx_compile::Session &stateSession();
  Object getState(PyObject *name);
  void setState(PyObject *name, PyObject *value);

private:
  struct Shared;
  struct GiveBack {
    void operator()(Caller *caller) const;
    Library *library;
  };
  using Lease = std::unique_ptr<Caller, GiveBack>;

  std::unique_ptr<Caller> makeCaller(bool observes, size_t capacity = 0) const;
  std::unique_ptr<Caller> takeCaller(bool observes);
  /// A caller that is idle again once this ends.
  Lease lease(bool observes);
  int64_t bindInputs(Caller &caller, PyObject *feeds) const;
  void offerBuffers(Caller &caller, PyObject *buffers) const;
  Object takeOutput(Caller &caller, size_t number,
                    std::span<const OcOutput> results) const;
  std::vector<size_t> findOutputs(PyObject *names) const;

  onnx_compile::Model model;
  std::string cpu;
  Object compute;
  std::shared_ptr<Shared> shared;
  std::vector<Port> inputs, outputs, states;
  /// The outputs' numbers, by their names.
  Object outputNumbers;
  bool keepsState = false;
  /// For each output, the memory of an array that has been dropped. Memory that
  /// goes back to the system costs a fault for each page in the next call.
  std::shared_ptr<std::vector<Block>> spares;
  /// Calls from several threads get one each.
  std::vector<std::unique_ptr<Caller>> idle;
  /// The last call was short, on this many elements.
  int64_t shortCallElements = -1;
};

} // namespace oc::python

// Loads a compiled library and calls it on numpy arrays.

#pragma once

#include "onnx_compile/session.h"
#include "python/Object.h"

#include <optional>

namespace oc::python {

/// Must be called before a `Library` is made.
void importNumpy();

/// Starts every library's random draws again from `seed`, or from one of its
/// own.
void setSeed(std::optional<uint64_t> seed);
/// Keeps a forked process from repeating its parent's draws, unless a seed is
/// set.
void reseedAfterForks();

/// Its functions need the GIL, which `run` gives up while the model runs.
class Library {
public:
  /// With an empty `cpu` it runs the best variant.
  Library(const char *path, uint32_t threads, std::string cpu);
  ~Library();

  /// The inputs, the outputs, the metadata, the CPUs and the one that is used.
  Object describe() const;
  Object run(PyObject *names, PyObject *feeds);

private:
  struct Port;
  struct Block;
  struct Loan;
  struct Caller;

  void followSeed();
  int64_t bindInput(Caller &caller, size_t number, PyObject *feeds) const;
  std::span<const OcOutput> call(Caller &caller, int64_t elements);
  Object takeOutput(Caller &caller, size_t number,
                    const OcTensor &tensor) const;

  onnx_compile::Model model;
  uint32_t threads;
  std::string cpu;
  std::vector<Port> inputs, outputs;
  /// For each output, the memory of an array that has been dropped. Memory that
  /// goes back to the system costs a fault for each page in the next call.
  std::shared_ptr<std::vector<Block>> spares;
  /// All callers share it. It was last set for that value of `seedings`.
  OcRandom random{};
  uint64_t seeding = 0;
  std::vector<std::unique_ptr<Caller>> idle;
  int64_t shortCallElements = -1;
};

} // namespace oc::python

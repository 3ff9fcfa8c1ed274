// Runs compiled models from C++. This header needs no library but libdl.

#pragma once

#include "onnx_compile/model.h"

#include <dlfcn.h>
#include <fstream>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace onnx_compile {

/// A model that cannot be compiled or loaded, or any other failure.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// A call that failed.
class RunError : public Error {
public:
  RunError(OcStatus status, const std::string &message)
      : Error(message), status(status) {}

  OcStatus status;
};

/// Shares the ownership of a model's code and weights.
class Model {
public:
  explicit Model(std::shared_ptr<const OcModel> model)
      : model(std::move(model)) {}

  /// Loads a library that `onnx-compile` wrote. This runs code from the file.
  static Model load(const std::filesystem::path &path) {
    std::string spelling = uniqueSpelling(path);
    checkHeader(path);
    void *handle = dlopen(spelling.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
      std::string reason = dlerror();
      throw Error(path.string() + ": error: cannot load the library" +
                  reason.substr(reason.rfind(':')));
    }
    std::shared_ptr<void> library(handle, dlclose);
    auto get =
        reinterpret_cast<const OcModel *(*)()>(dlsym(handle, OC_MODEL_SYMBOL));
    if (!get)
      throw Error(path.string() +
                  ": error: this library is not a compiled model");

    return Model({library, get()});
  }

  const OcModel *get() const { return model.get(); }
  std::span<const OcValueInfo> inputs() const {
    return {model->inputs, model->input_count};
  }
  std::span<const OcValueInfo> outputs() const {
    return {model->outputs, model->output_count};
  }
  std::span<const OcValueInfo> states() const {
    if (model->abi_version < 2)
      return {};
    return {model->states, model->state_count};
  }

private:
  /// `dlopen` crashes on a library that is cut off, and says that one for
  /// another architecture does not exist.
  static void checkHeader(const std::filesystem::path &path) {
    // The macros of <elf.h> would clash with other headers, such as LLVM's.
    struct {
      char magic[18];
      uint16_t machine;
      char unused[20];
      uint64_t sections;
      uint16_t alsoUnused[5], sectionSize, sectionCount;
    } header{};
#ifdef __aarch64__
    constexpr uint16_t thisMachine = 183;
#else
    constexpr uint16_t thisMachine = 62;
#endif
    std::ifstream(path, std::ios::binary)
        .read(reinterpret_cast<char *>(&header), sizeof header);
    if (std::memcmp(header.magic, "\177ELF", 4) != 0)
      return;
    if (header.sections + uint64_t(header.sectionCount) * header.sectionSize >
        std::filesystem::file_size(path))
      throw Error(path.string() + ": error: the library is truncated");
    if (header.machine != thisMachine)
      throw Error(path.string() +
                  ": error: the library is for another architecture");
  }

  /// `dlopen` gives back a loaded library for the same string even if the file
  /// has been replaced. So the file's inode is spelled into its path, with "./"
  /// for a one and "/" for a zero.
  static std::string uniqueSpelling(const std::filesystem::path &path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0)
      throw Error(path.string() +
                  ": error: cannot load the library: " + std::strerror(errno));
    std::string spelling =
        std::filesystem::absolute(path).parent_path().string() + "/";
    for (ino_t bits = status.st_ino; bits != 0; bits >>= 1)
      spelling += bits & 1 ? "./" : "/";
    return spelling + path.filename().string();
  }

  std::shared_ptr<const OcModel> model;
};

/// Owns an `OcContext`. Use it from one thread at a time.
class Session {
public:
  explicit Session(Model loaded, const OcOptions &options = {})
      : model(std::move(loaded)), outputs(model.outputs().size()) {
    OcContext *created = nullptr;
    if (const char *name = oc_missing_operator(model.get(), &options))
      throw Error(std::string("the model needs the operator '") + name +
                  "', which the program has not supplied");
    if (OcStatus status = oc_create(model.get(), &options, &created)) {
      std::string message = oc_status_text(status);
      if (status == OC_INVALID_ARGUMENT && options.cpu)
        message = std::string("the model has no code for ") + options.cpu;
      for (size_t i = 0;
           status != OC_OUT_OF_MEMORY && i < model.get()->cpu_count; ++i)
        message += (i ? ", " : "; it has code for ") +
                   std::string(model.get()->cpus[i]);
      throw Error(message);
    }
    context.reset(created);
  }

  /// The one of the model's CPUs whose code it runs.
  const char *cpu() const { return context->cpu; }

  /// Takes the inputs in the model's order. The outputs are valid until the
  /// next call. After a `RunError` the session can still be used.
  /// `oc_cancel` on `cancellation` ends the call with `OC_CANCELLED`.
  std::span<const OcOutput> run(std::span<const OcTensor> inputs,
                                const OcCancellation *cancellation = nullptr) {
    run(inputs, outputs, cancellation);
    return outputs;
  }

  /// The same with the caller's `results`, which may have buffers.
  void run(std::span<const OcTensor> inputs, std::span<OcOutput> results,
           const OcCancellation *cancellation = nullptr) {
    check(oc_run_cancellable(context.get(), inputs.data(), inputs.size(),
                             results.data(), results.size(), cancellation));
  }

  /// These are `oc_state_length` and the functions after it.
  int64_t stateLength() const { return oc_state_length(context.get()); }
  void resetState() { oc_reset_state(context.get()); }
  void rewindState(int64_t length) {
    check(oc_rewind_state(context.get(), length));
  }
  void reorderState(std::span<const int64_t> order) {
    check(oc_reorder_state(context.get(), order.data(), order.size()));
  }
  OcTensor getState(size_t number) {
    OcTensor view{};
    check(oc_get_state(context.get(), number, &view));
    return view;
  }
  void setState(size_t number, const OcTensor &value) {
    check(oc_set_state(context.get(), number, &value));
  }

private:
  void check(OcStatus status) const {
    if (status == OC_OK)
      return;
    // A library of version 1 has no message for what the header does for it.
    const char *message = oc_message(context.get());
    bool isSilent =
        !*message || (status == OC_CANCELLED && model.get()->abi_version < 2);
    throw RunError(status, isSilent ? oc_status_text(status) : message);
  }

  struct Destroy {
    void operator()(OcContext *context) const { oc_destroy(context); }
  };

  Model model;
  std::unique_ptr<OcContext, Destroy> context;
  std::vector<OcOutput> outputs;
};

} // namespace onnx_compile

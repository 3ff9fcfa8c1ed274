// Runs compiled models from C++. This header needs no library but libdl on
// Linux.

#pragma once

#include "onnx_compile/loading.h"
#include "onnx_compile/model.h"

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace onnx_compile {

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
    std::shared_ptr<void> library = detail::openLibrary(path);
    auto get = reinterpret_cast<const OcModel *(*)()>(
        detail::findFunction(library.get(), OC_MODEL_SYMBOL));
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

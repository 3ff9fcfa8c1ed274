#include "lib/output/Report.h"

#include "dialects/rt/Ops.h"
#include "lib/backend/Descriptor.h"
#include "lib/backend/Weights.h"
#include "passes/memory/Arena.h"
#include "passes/target/Tuning.h"

#include <filesystem>

namespace oc {

namespace json = llvm::json;

static json::Value jsonText(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

/// A number, or a formula in the dynamic sizes.
static json::Value jsonSize(const nn::Dim &size) {
  return size.isConstant() ? json::Value(size.getOffset())
                           : jsonText(symbolOf(size));
}

static json::Array jsonShape(ArrayRef<nn::Dim> shape) {
  return json::Array(llvm::map_range(shape, jsonSize));
}

static json::Array jsonValues(ArrayRef<ValueInfo> values) {
  return json::Array(
      llvm::map_range(values, [](const ValueInfo &value) -> json::Value {
        return json::Object{{"name", jsonText(value.name)},
                            {"type", oc_type_info(value.type).name},
                            {"shape", jsonShape(value.shape)}};
      }));
}

static nn::Dim arenaBytes(ModuleOp planned) {
  nn::Dim total;
  for (const auto &[slot, sizes] : arenaDemands(planned)) {
    nn::Dim largest;
    for (const nn::Dim &size : llvm::make_first_range(sizes))
      largest = nn::max(largest, size);
    total +=
        nn::ceilDiv(largest, tuning::cacheLineBytes) * tuning::cacheLineBytes;
  }
  return total;
}

void Report::observe(Stage stage, ModuleOp module) {
  if (stage == Stage::Planned || stage == Stage::Scheduled) {
    kernels.clear();
    facts["arena_bytes"] = jsonSize(arenaBytes(module));
    module.walk([&](nn::KernelOp kernel) {
      if (kernel->getParentOfType<func::FuncOp>().isPrivate())
        return;
      kernels.push_back(json::Object{
          {"nodes",
           json::Array(llvm::map_range(kernel.getNodeNames(), jsonText))},
          {"shape", jsonShape(nn::shapeOf(kernel.getType()))}});
    });
  } else if (stage == Stage::Loops) {
    Signature signature(module);
    facts["inputs"] = jsonValues(signature.inputs);
    facts["outputs"] = jsonValues(signature.outputs);
    facts["states"] = jsonValues(signature.states);
    auto kernel = kernels.begin();
    module.walk([&](rt::LaunchOp launch) {
      (*kernel++->getAsObject())["function"] = launch.getKernel().str();
    });
  } else if (stage == Stage::LLVM) {
    facts["weight_bytes"] = Weights(module).size();
  }
}

void Report::print(raw_ostream &os, const Target &target, StringRef model,
                   ArrayRef<std::string> dataFiles) const {
  json::Object all = facts, seconds;
  for (auto [step, time] : times)
    seconds[step] = time;
  all["seconds"] = std::move(seconds);
  all["kernels"] = json::Array(kernels);
  all["data_files"] =
      json::Array(llvm::map_range(dataFiles, [&](const std::string &file) {
        return jsonText(
            std::filesystem::path(file)
                .lexically_relative(
                    std::filesystem::absolute(model.str()).parent_path())
                .string());
      }));
  all["target"] = target.platform->triple;
  all["cpus"] =
      json::Array(llvm::map_range(target.cpus, std::mem_fn(&Cpu::name)));
  os << llvm::formatv("{0:2}\n", json::Value(std::move(all)));
}

} // namespace oc

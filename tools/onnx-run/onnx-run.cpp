// Runs a model once, from its ONNX file or its library.

#include "lib/Errors.h"
#include "lib/driver/Compilation.h"
#include "lib/output/StagedFile.h"
#include "tools/onnx-run/Benchmark.h"
#include "tools/onnx-run/Comparison.h"
#include "tools/onnx-run/Files.h"
#include "tools/onnx-run/Inputs.h"
#include "tools/onnx-run/Outputs.h"
#include "tools/onnx-run/Profile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/Magic.h"

using namespace oc;
using onnx_compile::CompileOptions;
using onnx_compile::Model;
namespace fs = std::filesystem;

/// With a library, sizes only shape the seeded inputs, and `--cpu` picks a
/// variant.
static void checkLibraryOptions(const Model &model,
                                const CompileOptions &options) {
  if (!options.optimize || !options.winograd || !options.target.empty() ||
      !options.outputs.empty() || !options.overrides.empty() ||
      !options.states.empty() || !options.typicalDims.empty() ||
      options.precision != onnx_compile::Precision::F32)
    throw UsageError(
        "a library is already compiled, so -O0, --no-winograd, --precision, "
        "--typical-dim, "
        "--target, --override, --state and --outputs cannot apply");
  std::set<StringRef> names, symbols = dynamicSizes(model.inputs());
  symbols.merge(dynamicSizes(model.states()));
  for (const OcValueInfo &input : model.inputs())
    names.insert(input.name);
  auto require = [](const auto &given, const std::set<StringRef> &known,
                    StringRef kind) {
    for (const std::string &name : llvm::make_first_range(given))
      if (!known.contains(name))
        throw UsageError(llvm::formatv("the model has no {0} '{1}', only [{2}]",
                                       kind, name, llvm::join(known, ", ")));
  };
  require(options.dims, symbols, "dynamic size");
  require(options.shapes, names, "input");
}

static Model loadModel(const std::string &path, const CompileOptions &options) {
  llvm::file_magic kind = llvm::file_magic::unknown;
  if (fs::path(path).extension() == ".so" ||
      (!llvm::identify_magic(path, kind) &&
       kind == llvm::file_magic::elf_shared_object)) {
    Model model = Model::load(path);
    checkLibraryOptions(model, options);
    return model;
  }
  return Compilation(path, options, {.useMLIRFlags = true}).jit();
}

/// A line for each output that differs from the test data.
static std::string compare(const Flags &flags, ArrayRef<Result> results) {
  std::vector<std::string> lines;
  for (auto [number, result] : llvm::enumerate(results)) {
    fs::path file = numberedFile(flags.testData.getValue(), "output", number);
    std::string problem =
        findMismatch(result.port, result.contents, readValue(result.port, file),
                     {flags.relative, flags.absolute});
    if (!problem.empty())
      lines.push_back(flags.model + ": error: output '" +
                      printable(result.port.name()) + "': " + problem);
  }
  return llvm::join(lines, "\n");
}

static void run(const Flags &flags, const CompileOptions &options) {
  fs::path path = flags.model.getValue();
  Model model = loadModel(path, options);
  Arguments arguments = gatherArguments(flags, options, model);
  bool picksCpu = options.cpu != CompileOptions().cpu &&
                  !StringRef(options.cpu).contains(',');
  OcRandom random{.seed = flags.seed};
  OcOptions settings{.threads = flags.threads,
                     .cpu = picksCpu ? options.cpu.c_str() : nullptr,
                     .random =
                         flags.seed.getNumOccurrences() ? &random : nullptr};
  auto replay =
      blaming(path, [&] { return Replay(model, settings, arguments); });

  ArrayRef<OcOutput> outputs = blaming(path, [&] { return replay.run(); });
  std::vector<Result> results;
  for (const Port &port : Port::group(model.outputs()))
    results.push_back({port, port.unpack(outputs)});
  if (!savesToStandardOutput(flags))
    for (const Result &result : results)
      printSummary(llvm::outs(), result);
  llvm::outs().flush();
  // The outputs may be saved over those that they are compared with.
  std::string mismatches =
      flags.testData.empty() ? "" : compare(flags, results);
  if (!flags.saveOutputs.empty())
    saveResults(flags, results, inputFiles(flags, model));
  if (!mismatches.empty())
    throw Error(mismatches);
  if (!flags.testData.empty())
    llvm::outs() << "all outputs match\n";
  if (flags.bench)
    benchmark(llvm::outs(), flags.benchTime, [&] { replay.run(); });
  if (!flags.profile && flags.trace.empty())
    return;
  Profile profile(model, arguments, settings, flags.benchTime);
  if (flags.profile)
    profile.printTable(llvm::outs());
  if (!flags.trace.empty())
    blaming(path, [&] {
      writeOutput(flags.trace,
                  [&](raw_ostream &os) { profile.printTrace(os); });
    });
}

extern "C" int oc_run_main(int argc, char **argv) {
  // LLVM's link-time optimizer, which is not used, claims this name.
  if (cl::Option *taken = cl::getRegisteredOptions().lookup("threads"))
    taken->removeArgument();
  Flags flags;
  return runTool(argc, argv,
                 "Runs an ONNX model by JIT, or a compiled library\n",
                 [&](const CompileOptions &options) { run(flags, options); });
}

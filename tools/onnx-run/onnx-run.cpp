// Runs a model once, from its ONNX file or its library.

#include "lib/Errors.h"
#include "lib/driver/Compilation.h"
#include "lib/output/StagedFile.h"
#include "tools/CompileFlags.h"
#include "tools/onnx-run/Benchmark.h"
#include "tools/onnx-run/Comparison.h"
#include "tools/onnx-run/Profile.h"

#include "llvm/ADT/SetOperations.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace oc;
using onnx_compile::CompileOptions;
using onnx_compile::Model;
namespace cl = llvm::cl;
namespace fs = std::filesystem;

namespace {
enum class Format : uint8_t { Protobuf, Npy };

struct Flags {
  cl::cat category{toolCategory()};
  cl::opt<std::string> model{cl::Positional, cl::Required, category,
                             cl::desc("<model.onnx, .onnxtxt, .mlir or .so>")};
  cl::list<std::string> files{
      "input", cl::value_desc("[name=]file"), category,
      cl::desc("A .npy or .pb file for that input, or for the next one")};
  cl::opt<std::string> inputs{
      "inputs", cl::value_desc("folder"), category,
      cl::desc("Read input_0.pb, ..., or .npy files of those names")};
  cl::opt<std::string> testData{
      "test-data", cl::value_desc("folder"), category,
      cl::desc("As --inputs, and compare with output_0.pb, ...")};
  cl::opt<std::string> saveOutputs{"save-outputs", cl::value_desc("folder"),
                                   category,
                                   cl::desc("Write output_0.pb, ...")};
  cl::opt<Format> saveFormat{
      "save-format", category, cl::desc("The format of saved outputs"),
      cl::values(
          clEnumValN(Format::Protobuf, "pb", "ONNX tensors (the default)"),
          clEnumValN(Format::Npy, "npy", "numpy arrays"))};
  cl::opt<double> relative{"rtol", cl::init(1e-3), category,
                           cl::desc("The relative tolerance (default 1e-3)")};
  cl::opt<double> absolute{"atol", cl::init(1e-5), category,
                           cl::desc("The absolute tolerance (default 1e-5)")};
  cl::opt<uint64_t> seed{
      "seed", category,
      cl::desc(
          "The seed for random operators, and for inputs that are not given")};
  cl::opt<unsigned> threads{
      "threads", category,
      cl::desc("The most threads to use (default: all CPUs)")};
  cl::opt<bool> bench{"bench", category, cl::desc("Time repeated calls")};
  cl::opt<double> benchTime{
      "bench-time", cl::value_desc("seconds"), cl::init(2), category,
      cl::desc("How long --bench or --profile takes (default 2)")};
  cl::opt<bool> profile{
      "profile", category,
      cl::desc("Time each kernel, beside the machine's limits")};
  cl::opt<std::string> trace{
      "trace", cl::value_desc("file.json"), category,
      cl::desc("Write a call's kernels as a trace for Perfetto")};
};
} // namespace

/// Runs `step`, and blames `file` for an error in it.
static auto blaming(const fs::path &file, auto step) {
  try {
    return step();
  } catch (const Error &error) {
    throw Error(file.string() + ": error: " + error.what());
  } catch (const std::bad_alloc &) {
    throw Error(file.string() + ": error: out of memory");
  }
}

static void requireTensor(const Port &port) {
  if (!port.isTensor())
    throw Error("'" + printable(port.name()) +
                "' is a sequence or an optional, which takes a .pb file");
}

static Contents readValue(const Port &port, const fs::path &path) {
  return blaming(path, [&]() -> Contents {
    auto file = valueOrThrow(
        llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(path.native())));
    if (path.extension() != ".npy")
      return port.parse(file->getBuffer());
    if (port.isSequence())
      requireTensor(port);
    return std::vector{parseNpy(file->getBuffer())};
  });
}

static fs::path numberedFile(const fs::path &folder, const std::string &kind,
                             size_t number) {
  fs::path npy = folder / (kind + "_" + std::to_string(number) + ".npy");
  return llvm::sys::fs::exists(npy.native()) ? npy
                                             : npy.replace_extension(".pb");
}

/// A dynamic size that `--dim` or `--shape` does not give is 1.
static std::vector<int64_t> seededShape(const OcValueInfo &info,
                                        const CompileOptions &options) {
  std::vector<int64_t> shape;
  for (const OcDim &dim : ArrayRef(info.dims, info.rank)) {
    auto given =
        dim.symbol ? options.dims.find(dim.symbol) : options.dims.end();
    shape.push_back(given != options.dims.end() ? given->second
                    : dim.symbol                ? 1
                                                : dim.size);
  }
  if (auto given = options.shapes.find(info.name);
      given != options.shapes.end()) {
    shape.resize(given->second.size(), 1);
    for (auto [size, wanted] : llvm::zip_equal(shape, given->second))
      size = wanted < 0 ? size : wanted;
  }
  return shape;
}

static std::set<StringRef> dynamicSizes(std::span<const OcValueInfo> values) {
  std::set<StringRef> symbols;
  for (const OcValueInfo &value : values)
    for (const OcDim &dim : ArrayRef(value.dims, value.rank))
      if (dim.symbol)
        symbols.insert(dim.symbol);
  return symbols;
}

/// The files that `--input` gives, by the input's number.
static std::map<size_t, std::string> assignFiles(const Flags &flags,
                                                 ArrayRef<Port> ports) {
  std::map<size_t, std::string> files;
  size_t next = 0;
  for (StringRef argument : flags.files) {
    bool isNamed = false;
    for (auto [number, port] : llvm::enumerate(ports))
      if (!isNamed && argument.consume_front(port.name() + "=")) {
        isNamed = true;
        next = number;
      }
    if (!isNamed && argument.contains('=') && !llvm::sys::fs::exists(argument))
      throw UsageError("the model has no input '" +
                       argument.split('=').first.str() + "'");
    if (next >= ports.size() || !files.emplace(next++, argument).second)
      throw UsageError("no input of the model is left for '" + argument.str() +
                       "'");
  }
  return files;
}

static std::vector<Array> gatherInputs(const Flags &flags,
                                       const CompileOptions &options,
                                       const Model &model) {
  std::vector<Port> ports = Port::group(model.inputs());
  std::map<size_t, std::string> files = assignFiles(flags, ports);
  std::string folder = flags.inputs.empty() ? flags.testData : flags.inputs;
  std::mt19937_64 generator(flags.seed);
  std::vector<Array> arrays;
  for (auto [number, port] : llvm::enumerate(ports)) {
    fs::path file = numberedFile(folder, "input", number);
    if (!folder.empty() && (!port.isOptional() || fs::exists(file)))
      files.emplace(number, file);
    Contents given =
        files.contains(number) ? readValue(port, files[number]) : Contents();
    blaming(flags.model.getValue(), [&] {
      if (!files.contains(number) && !port.isOptional()) {
        requireTensor(port);
        given = {Array::random(port.infos[0].type,
                               seededShape(port.infos[0], options), generator)};
      }
      std::ranges::move(port.pack(std::move(given)),
                        std::back_inserter(arrays));
    });
  }
  return arrays;
}

/// None, unless `--dim` gives a size that only states have.
static std::vector<Array> seedStates(const Flags &flags,
                                     const CompileOptions &options,
                                     const Model &model) {
  std::set<StringRef> ownSizes = dynamicSizes(model.states());
  llvm::set_subtract(ownSizes, dynamicSizes(model.inputs()));
  auto isSized = [&](StringRef name) {
    return options.dims.contains(name.str());
  };
  std::vector<Array> states;
  std::mt19937_64 generator(flags.seed);
  if (llvm::any_of(ownSizes, isSized))
    for (const OcValueInfo &state : model.states())
      states.push_back(
          Array::random(state.type, seededShape(state, options), generator));
  return states;
}

static void saveOutput(const Flags &flags, size_t number, const Port &port,
                       const Contents &contents) {
  fs::path folder = flags.saveOutputs.getValue();
  bool isNpy = flags.saveFormat == Format::Npy;
  fs::path path =
      folder / ("output_" + std::to_string(number) + (isNpy ? ".npy" : ".pb"));
  blaming(path, [&] {
    throwIfError(llvm::errorCodeToError(
        llvm::sys::fs::create_directories(folder.native())));
    writeOutput(path.native(), [&](raw_ostream &os) {
      if (!isNpy)
        return void(os << port.serialize(contents));
      requireTensor(port);
      printNpy(os, contents->front());
    });
  });
}

static void printSummary(const Array &array) {
  constexpr size_t shown = 6;
  raw_ostream &os = llvm::outs();
  os << printable(array.name) << ": " << array.describe();
  for (size_t i = 0; i < std::min(array.size(), shown); ++i)
    os << (i ? ", " : " = ")
       << llvm::format(array.floatSemantics() ? "%Lg" : "%.0Lf", array.at(i));
  os << (array.size() > shown ? ", ...\n" : "\n");
}

/// With a library, sizes only shape the seeded inputs, and `--cpu` picks a
/// variant.
static void checkLibraryOptions(const Model &model,
                                const CompileOptions &options) {
  if (!options.optimize || !options.winograd || !options.target.empty() ||
      !options.outputs.empty() || !options.overrides.empty() ||
      !options.states.empty())
    throw UsageError(
        "a library is already compiled, so -O0, --no-winograd, "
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

static void run(const Flags &flags, const CompileOptions &options) {
  fs::path path = flags.model.getValue();
  Model model = loadModel(path, options);
  Arguments arguments{gatherInputs(flags, options, model), blaming(path, [&] {
                        return seedStates(flags, options, model);
                      })};
  bool picksCpu = options.cpu != CompileOptions().cpu &&
                  !StringRef(options.cpu).contains(',');
  OcRandom random{.seed = flags.seed};
  OcOptions settings{.threads = flags.threads,
                     .cpu = picksCpu ? options.cpu.c_str() : nullptr,
                     .random =
                         flags.seed.getNumOccurrences() ? &random : nullptr};
  auto replay =
      blaming(path, [&] { return Replay(model, settings, arguments); });

  std::string mismatches;
  ArrayRef<OcOutput> outputs = blaming(path, [&] { return replay.run(); });
  for (auto [number, port] : llvm::enumerate(Port::group(model.outputs()))) {
    Contents contents = port.unpack(outputs);
    if (contents && !contents->empty())
      llvm::for_each(*contents, printSummary);
    else
      llvm::outs() << printable(port.name()) << ": empty\n";
    if (!flags.saveOutputs.empty())
      saveOutput(flags, number, port, contents);
    if (flags.testData.empty())
      continue;
    std::string problem =
        findMismatch(contents,
                     readValue(port, numberedFile(flags.testData.getValue(),
                                                  "output", number)),
                     {flags.relative, flags.absolute});
    if (!problem.empty())
      mismatches += path.string() + ": error: output '" +
                    printable(port.name()) + "': " + problem + "\n";
  }
  llvm::outs().flush();
  if (!mismatches.empty())
    throw Error(StringRef(mismatches).rtrim().str());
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

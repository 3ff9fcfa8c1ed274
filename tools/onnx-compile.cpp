// Compiles an ONNX model into a library, or to any stage on the way.

#include "frontend/Importer.h"
#include "lib/Errors.h"
#include "lib/driver/Compilation.h"
#include "lib/link/LibraryWriter.h"
#include "lib/output/Depfile.h"
#include "lib/output/Header.h"
#include "lib/output/StagedFile.h"
#include "tools/CompileFlags.h"
#include "tools/Progress.h"

#include "llvm/Support/Path.h"

#include <set>

using namespace oc;
namespace cl = llvm::cl;

namespace {
/// The first ones are the values of `Stage`.
enum class Output : uint8_t {
  NN,
  Optimized,
  Fused,
  Planned,
  Scheduled,
  Loops,
  LLVMDialect,
  LLVM,
  Assembly,
  Dot,
  Linalg,
  Library
};
static_assert(uint8_t(Output::LLVMDialect) == uint8_t(Stage::LLVM));

struct Flags {
  cl::opt<std::string> model{cl::Positional, cl::Required,
                             cl::cat(toolCategory()),
                             cl::desc("<model.onnx, .onnxtxt or .mlir>")};
  cl::opt<std::string> output{
      "o", cl::value_desc("file"), cl::cat(toolCategory()),
      cl::desc("The output: a .so, .a, .o, .dll or .wasm for a library. By "
               "default that is "
               "named after the model, and text is printed")};
  cl::opt<Output> emit{
      "emit", cl::desc("What to write"), cl::init(Output::Library),
      cl::cat(toolCategory()),
      cl::values(
          clEnumValN(Output::NN, "nn", "IR as imported"),
          clEnumValN(Output::Optimized, "optimized",
                     "IR after the graph passes"),
          clEnumValN(Output::Fused, "fused", "IR grouped into kernels"),
          clEnumValN(Output::Planned, "planned", "IR with memory assigned"),
          clEnumValN(Output::Scheduled, "scheduled",
                     "IR with a schedule on each kernel"),
          clEnumValN(Output::Loops, "loops", "IR of vectorized loops"),
          clEnumValN(Output::LLVMDialect, "llvm-dialect",
                     "IR in the LLVM dialect"),
          clEnumValN(Output::LLVM, "llvm", "Optimized LLVM IR"),
          clEnumValN(Output::Assembly, "asm", "Assembly"),
          clEnumValN(Output::Dot, "dot", "The kernels as a graph for Graphviz"),
          clEnumValN(
              Output::Linalg, "linalg",
              "IR on tensors in upstream dialects, for another back end"),
          clEnumValN(Output::Library, "library",
                     "A library and its header (the default)"))};
  cl::opt<std::string> name{
      "name", cl::value_desc("name"), cl::cat(toolCategory()),
      cl::desc("Export <name>_model; by default the name is the library's")};
  cl::opt<bool> listOperators{
      "list-operators", cl::cat(toolCategory()),
      cl::desc("Print each supported operator, its first opset and its limits"),
      cl::callback([](const bool &) {
        frontend::printOperators(llvm::outs());
        std::exit(0);
      })};
  cl::opt<bool> listInputs{
      "list-inputs", cl::cat(toolCategory()),
      cl::desc("Print the inputs and outputs that the file declares, as JSON")};
  cl::opt<bool> check{
      "check", cl::cat(toolCategory()),
      cl::desc("Report all that stands in the model's way, and write nothing")};
  cl::opt<std::string> report{
      "report", cl::value_desc("file.json"), cl::cat(toolCategory()),
      cl::desc("Describe the signature, kernels, sizes and compile time")};
  cl::opt<std::string> depfile{
      "depfile", cl::value_desc("file"), cl::cat(toolCategory()),
      cl::desc("List the files that were read, as a rule for Make")};
};
} // namespace

static std::string chooseOutput(const Flags &flags, const Platform &platform) {
  std::string output = flags.output;
  if (flags.emit != Output::Library)
    return output.empty() ? "-" : output;
  if (output.empty())
    output = llvm::sys::path::stem(flags.model).str() +
             defaultEnding(platform).str();
  if (std::string problem = findObstacle(platform, output);
      !problem.empty() && !flags.check)
    throw UsageError(problem);
  return output;
}

/// These are written after the output, when it is too late to fail cleanly.
static void checkSideFiles(const Platform &platform, const std::string &output,
                           ArrayRef<std::string> paths) {
  std::filesystem::path library =
      std::filesystem::absolute(output).lexically_normal();
  std::set<std::filesystem::path> taken{library};
  for (const std::string &companion :
       listCompanions(platform, library.native()))
    taken.insert(companion);
  for (const std::string &path : paths) {
    if (path.empty() || isStream(path))
      continue;
    if (!taken.insert(std::filesystem::absolute(path).lexically_normal())
             .second ||
        llvm::sys::fs::is_directory(path))
      throw UsageError("'" + path + "' is a folder or another output");
    try {
      StagedFile trial(path);
    } catch (const onnx_compile::Error &error) {
      throw UsageError(error.what());
    }
  }
}

static void compile(const Flags &flags, onnx_compile::CompileOptions options) {
  const Platform &platform =
      *llvm::cantFail(Target::choose(options.target, options.cpu)).platform;
  // The linker resets the flags.
  std::string model = flags.model, output = chooseOutput(flags, platform),
              depfilePath = flags.depfile, reportPath = flags.report;
  options.name = flags.name;
  if (!options.name.empty() && toIdentifier(options.name) != options.name)
    throw UsageError("--name must be a C identifier, not '" + options.name +
                     "'");
  if (flags.check && (!reportPath.empty() || !depfilePath.empty()))
    throw UsageError("--check writes no report or depfile");
  if (!depfilePath.empty() && !canBeDepfileTarget(output))
    throw UsageError("a depfile cannot name '" + output +
                     "', which has both a '%' and a character that Make "
                     "cannot quote");

  checkSideFiles(platform, output, {depfilePath, reportPath});
  Report report;
  std::optional<Progress> progress(std::in_place);
  if (isStream(output) && !flags.check)
    progress.reset();
  Compilation compilation(flags.model, options,
                          {.useMLIRFlags = true,
                           .findsAll = flags.check,
                           .report = reportPath.empty() ? nullptr : &report,
                           .onStep = [&](StringRef step) {
                             if (progress)
                               progress->setStep(step);
                           }});
  if (flags.check) {
    progress.reset();
    llvm::outs() << flags.model << ": nothing stands in its way\n";
    return;
  }
  SmallVector<std::string> sources{flags.model};
  llvm::append_range(sources, compilation.getDataFiles());
  for (const std::string &written : {output, depfilePath, reportPath})
    if (compilation.reads(written))
      throw UsageError("the output would replace the input '" + written + "'");

  switch (flags.emit) {
  case Output::Library:
    compilation.writeLibrary(output);
    break;
  case Output::Assembly:
    compilation.writeAssembly(output);
    break;
  case Output::Dot:
    compilation.writeDot(output);
    break;
  case Output::Linalg:
    compilation.writeLinalg(output);
    break;
  case Output::LLVM:
    compilation.writeLLVM(output);
    break;
  default:
    compilation.writeIR(static_cast<Stage>(flags.emit.getValue()), output);
  }

  progress.reset();
  if (!reportPath.empty())
    writeOutput(reportPath, [&](raw_ostream &os) {
      report.print(os, compilation.getTarget(), model,
                   compilation.getDataFiles());
    });
  if (!depfilePath.empty())
    writeOutput(depfilePath,
                [&](raw_ostream &os) { printDepfile(os, output, sources); });
}

static void listInputs(const std::string &model) {
  try {
    llvm::outs() << llvm::formatv(
        "{0:2}\n", llvm::json::Value(frontend::readDeclarations(model)));
  } catch (const std::runtime_error &problem) {
    throw Error(model + ": error: " + printable(problem.what()));
  }
}

extern "C" int oc_compile_main(int argc, char **argv) {
  Flags flags;
  return runTool(argc, argv, "Compiles an ONNX model into a library\n",
                 [&](const onnx_compile::CompileOptions &options) {
                   // The linker parses an empty command line of its own.
                   flags.model.setNumOccurrencesFlag(cl::Optional);
                   if (flags.listInputs)
                     return listInputs(flags.model);
                   compile(flags, options);
                 });
}

#include "tools/CompileFlags.h"

#include "lib/Errors.h"
#include "lib/output/StagedFile.h"
#include "passes/Passes.h"
#include "passes/target/Target.h"

#include "mlir/IR/AsmState.h"
#include "mlir/Support/Timing.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

#include <csignal>

namespace oc {

namespace cl = llvm::cl;
using onnx_compile::Precision;

cl::OptionCategory &toolCategory() {
  static cl::OptionCategory category("Options");
  return category;
}

static int64_t parseSize(StringRef text, StringRef argument) {
  int64_t size = 0;
  if (text.trim().getAsInteger(10, size) || size < 0)
    throw UsageError("'" + text.str() + "' in '" + argument.str() +
                     "' is not a size");
  return size;
}

/// A name may itself hold `=`, and a size never does.
static std::pair<StringRef, StringRef> splitAssignment(StringRef argument,
                                                       StringRef example) {
  if (!argument.contains('='))
    throw UsageError("expected an argument such as " + example.str() +
                     ", not '" + argument.str() + "'");
  return argument.rsplit('=');
}

template <typename Value>
static void setOnce(std::map<std::string, Value> &values, StringRef name,
                    const Value &value) {
  if (values.emplace(name, value).first->second != value)
    throw UsageError("'" + name.str() + "' is given two different values");
}

/// Reads `x=1x3x224x224` or `x=batch,3,?,?`.
static void parseShape(StringRef argument,
                       onnx_compile::CompileOptions &options) {
  auto [input, text] = splitAssignment(argument, "--shape input=1x3x224x224");
  // Names may have an x, so only commas part them.
  bool hasNames = text.contains(',') ||
                  text.find_first_not_of("0123456789x?-. ") != StringRef::npos;
  if (!text.contains(',') && hasNames && llvm::Regex("x[0-9?]").match(text))
    throw UsageError("write '" + argument.str() +
                     "' with commas, as it has a name");
  std::vector<int64_t> shape;
  std::vector<std::string> names;
  if (!text.empty())
    for (StringRef piece : llvm::split(text, hasNames ? ',' : 'x')) {
      StringRef size = piece.trim();
      bool isName = !size.empty() && (llvm::isAlpha(size[0]) || size[0] == '_');
      shape.push_back(isName || size == "?" ? -1 : parseSize(size, argument));
      names.emplace_back(isName ? size : "");
    }
  setOnce(options.shapes, input, shape);
  setOnce(options.sizeNames, input, names);
}

namespace {
struct CompileFlags {
  std::string cpuHelp =
      "One or more of: host (the default), " + Cpu::listNames();
  std::string targetHelp = "One of: " + Platform::listNames();
  cl::list<std::string> outputs{"outputs", cl::value_desc("tensor,..."),
                                cl::cat(toolCategory()),
                                cl::desc("End the model at these tensors")};
  cl::list<std::string> dataFolders{
      "data-folder", cl::value_desc("folder"), cl::cat(toolCategory()),
      cl::desc("Allow external data under this folder too")};
  cl::list<std::string> operators{
      "operator", cl::value_desc("'domain.Type(x) -> x'"),
      cl::cat(toolCategory()),
      cl::desc("Declare an operator that the program supplies")};
  cl::opt<std::string> target{"target", cl::value_desc("triple"),
                              cl::cat(toolCategory()), cl::desc(targetHelp)};
  cl::list<std::string> dims{"dim", cl::value_desc("name=size"),
                             cl::cat(toolCategory()),
                             cl::desc("Fix a named dimension of the inputs")};
  cl::list<std::string> typicalDims{
      "typical-dim", cl::value_desc("name=size"), cl::cat(toolCategory()),
      cl::desc("Tune for this size of a dimension, which stays dynamic")};
  cl::list<std::string> shapes{"shape", cl::value_desc("input=1x3x224x224"),
                               cl::cat(toolCategory()),
                               cl::desc("Give the shape of an input; in "
                                        "batch,3,?,? three sizes are dynamic")};
  cl::list<std::string> overrides{
      "override", cl::value_desc("input"), cl::cat(toolCategory()),
      cl::desc("Let a call replace this input's default")};
  cl::list<std::string> states{
      "state", cl::value_desc("output=input"), cl::cat(toolCategory()),
      cl::desc(
          "Keep this output as the next call's input; * matches any text")};
  cl::opt<std::string> cpu{"cpu", cl::value_desc("name,..."), cl::init("host"),
                           cl::cat(toolCategory()), cl::desc(cpuHelp)};
  cl::opt<bool> noWinograd{
      "no-winograd", cl::cat(toolCategory()),
      cl::desc("Compute every convolution directly, which is slower")};
  cl::opt<Precision> precision{
      "precision", cl::init(Precision::F32), cl::cat(toolCategory()),
      cl::desc("What products with weights multiply in"),
      cl::values(
          clEnumValN(Precision::F32, "f32", "as the model says (the default)"),
          clEnumValN(Precision::BF16, "bf16",
                     "less exact, with half the weights"))};
  cl::opt<unsigned> level{
      "O",
      cl::Prefix,
      cl::value_desc("level"),
      cl::init(3),
      cl::cat(toolCategory()),
      cl::desc("-O0 gives plain, scalar code; any other level is the default")};

  onnx_compile::CompileOptions get() const {
    if (llvm::Error problem = Target::choose(target, cpu).takeError())
      throw UsageError(llvm::toString(std::move(problem)));
    onnx_compile::CompileOptions options{
        .cpu = cpu,
        .optimize = level != 0,
        .winograd = !noWinograd,
        .target = target,
        .outputs = {outputs.begin(), outputs.end()},
        .dataFolders = {dataFolders.begin(), dataFolders.end()},
        .operators = {operators.begin(), operators.end()},
        .overrides = {overrides.begin(), overrides.end()},
        .states = {states.begin(), states.end()},
        .precision = precision};
    for (StringRef argument : states)
      splitAssignment(argument, "--state 'present.*=past.*'");
    for (StringRef argument : dims) {
      auto [name, size] = splitAssignment(argument, "--dim batch=1");
      setOnce(options.dims, name, parseSize(size, argument));
    }
    for (StringRef argument : typicalDims) {
      auto [name, size] = splitAssignment(argument, "--typical-dim batch=8");
      setOnce(options.typicalDims, name, parseSize(size, argument));
    }
    for (StringRef argument : shapes)
      parseShape(argument, options);
    return options;
  }
};
} // namespace

/// Of the options that LLVM and MLIR register, `--help` shows only MLIR's.
static void registerMLIRFlags() {
  registerPassesAndPipelines();
  registerAsmPrinterCLOptions();
  registerMLIRContextCLOptions();
  registerPassManagerCLOptions();
  registerDefaultTimingManagerCLOptions();
  static cl::OptionCategory debugging("Options for debugging the passes");
  for (auto &[name, option] : cl::getRegisteredOptions()) {
    bool listsPasses =
        name == "mlir-print-ir-after" || name == "mlir-print-ir-before";
    if ((name.starts_with("mlir-") && !listsPasses) || name == "remarks" ||
        name == "statistics")
      option->addCategory(debugging);
  }
  cl::HideUnrelatedOptions({&toolCategory(), &debugging});
}

/// The signals that must not reach LLVM's handlers.
static SmallVector<int> ignoredSignals() {
  // A file that grows past its limit then fails as on a full disk.
  SmallVector<int> ignored{SIGXFSZ};
  // `nohup` and a shell's background jobs start with these ignored.
  for (int number : {SIGHUP, SIGINT})
    if (std::signal(number, SIG_DFL) == SIG_IGN)
      ignored.push_back(number);
  return ignored;
}

int runTool(int argc, char **argv, StringRef overview,
            function_ref<void(const onnx_compile::CompileOptions &)> tool) {
  SmallVector<int> ignored = ignoredSignals();
  llvm::InitLLVM init(argc, argv);
  for (int number : ignored)
    std::signal(number, SIG_IGN);
  llvm::setBugReportMsg(
      "This is a fault in onnx-compile. Please report it, with the model.\n");
  StagedFile::removeOnSignals();

  CompileFlags flags;
  registerMLIRFlags();
  cl::SetVersionPrinter(
      [](raw_ostream &os) { os << "onnx-compile " OC_VERSION "\n"; });
  if (!cl::ParseCommandLineOptions(argc, argv, overview, &llvm::errs()))
    return 2;
  try {
    tool(flags.get());
    return 0;
  } catch (const UsageError &error) {
    llvm::errs() << llvm::sys::path::filename(argv[0])
                 << ": error: " << printable(error.what()) << '\n';
    return 2;
  } catch (const onnx_compile::Error &error) {
    llvm::errs() << error.what() << '\n';
    return 1;
  }
}

} // namespace oc

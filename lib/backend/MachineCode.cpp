#include "lib/backend/MachineCode.h"

#include "dialects/rt/Ops.h"
#include "lib/Errors.h"
#include "lib/backend/CodeGenerator.h"
#include "lib/backend/Descriptor.h"
#include "lib/backend/Weights.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Threading.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/Module.h"

namespace oc {

/// Enough ops for an object to outweigh setting up its code generator.
constexpr size_t opsPerObject = 2000;
/// Optimizing an entry function takes more than linear time, and a longer one
/// spends its own in the kernels that it launches.
constexpr size_t maxOptimizedEntryOps = 1000;

namespace {
/// Some of a variant's functions, which become one object.
struct Part {
  const Variant *variant;
  /// The functions that all the variant's parts define.
  const llvm::StringSet<> *definitions;
  /// Null for the variant's own module, which has the entry function.
  OwningOpRef<ModuleOp> kernels;
  size_t ops = 0;

  /// Code that is not optimized has a local for each value, and WebAssembly
  /// allows only so many.
  bool isHasty() const {
    return !kernels && ops > maxOptimizedEntryOps &&
           !variant->platform->isWasm();
  }
};
} // namespace

static llvm::StringSet<> listDefinitions(const Variant &variant) {
  llvm::StringSet<> names;
  for (auto function : ModuleOp(variant.module).getOps<LLVM::LLVMFuncOp>())
    if (!function.isExternal())
      names.insert(function.getName());
  if (!names.contains(rt::RTDialect::entryName))
    throw Error("the IR has no entry function");
  return names;
}

static std::unique_ptr<llvm::Module> translate(const Part &part,
                                               const CodeGenerator &generator,
                                               llvm::LLVMContext &context) {
  std::unique_ptr<llvm::Module> module = translateModuleToLLVMIR(
      part.kernels ? *part.kernels : part.variant->module, context, "model");
  if (!module)
    throw Error("the IR cannot be translated to LLVM");
  for (llvm::Function &function : *module)
    if (part.definitions->contains(function.getName()))
      function.setName(function.getName().str() + part.variant->suffix());
  generator.adopt(*module);
  return module;
}

static void
withWholeModule(const Variant &variant,
                function_ref<void(llvm::Module &, const CodeGenerator &)> use) {
  llvm::StringSet<> definitions = listDefinitions(variant);
  CodeGenerator generator(variant);
  llvm::LLVMContext context;
  auto module = translate({&variant, &definitions}, generator, context);
  addDescriptor(*module, variant, {OC_MODEL_SYMBOL});
  use(*module, generator);
}

void printLLVM(raw_ostream &os, const Variant &variant) {
  withWholeModule(variant, [&](llvm::Module &module, const auto &generator) {
    generator.optimize(module);
    os << module;
  });
}

void printAssembly(raw_ostream &os, const Variant &variant) {
  withWholeModule(variant, [&](llvm::Module &module, const auto &generator) {
    os << generator.generate(module, llvm::CodeGenFileType::AssemblyFile)
              ->getBuffer();
  });
}

/// Moves the kernels into parts of their own, and leaves their declarations.
static void split(const Variant &variant, const llvm::StringSet<> &definitions,
                  SmallVectorImpl<Part> &parts) {
  ModuleOp module = variant.module;
  size_t entry = parts.size();
  parts.push_back({&variant, &definitions});
  auto functions = llvm::to_vector(module.getOps<LLVM::LLVMFuncOp>());
  auto externals = llvm::filter_to_vector(
      functions, [](LLVM::LLVMFuncOp f) { return f.isExternal(); });
  for (LLVM::LLVMFuncOp function : functions) {
    size_t ops = llvm::range_size(function.getOps());
    if (function.isExternal() ||
        function.getName() == rt::RTDialect::entryName) {
      parts[entry].ops += ops;
      continue;
    }
    if (!parts.back().kernels || parts.back().ops >= opsPerObject) {
      parts.push_back(
          {&variant, &definitions, ModuleOp::create(module.getLoc())});
      for (LLVM::LLVMFuncOp external : externals)
        parts.back().kernels->push_back(external.clone());
    }
    OpBuilder(function).insert(function->cloneWithoutRegions());
    function->remove();
    parts.back().kernels->push_back(function);
    parts.back().ops += ops;
  }
}

SmallVector<nn::Bytes> emitObjects(ArrayRef<Variant> variants,
                                   ArrayRef<std::string> exportedNames) {
  auto definitions = llvm::map_to_vector<1>(variants, listDefinitions);
  SmallVector<Part> parts;
  for (auto [variant, names] : llvm::zip_equal(variants, definitions)) {
    assert(Weights(variant.module) == Weights(variants.front().module));
    split(variant, names, parts);
  }
  SmallVector<nn::Bytes> objects(parts.size());
  SmallVector<std::string> problems(parts.size());
  // The threads end together if the largest parts come first.
  auto order = llvm::to_vector(llvm::seq(parts.size()));
  std::ranges::sort(order, std::greater(),
                    [&](size_t i) { return parts[i].ops; });
  parallelForEach(variants.front().module->getContext(), order, [&](size_t i) {
    Part &part = parts[i];
    try {
      CodeGenerator generator(*part.variant, part.isHasty());
      llvm::LLVMContext context;
      context.setDiscardValueNames(true);
      auto module = translate(part, generator, context);
      part.kernels = nullptr;
      if (i == 0)
        addDescriptor(*module, variants, exportedNames);
      objects[i] =
          generator.generate(*module, llvm::CodeGenFileType::ObjectFile);
    } catch (const Error &error) {
      problems[i] = error.what();
    }
  });
  for (auto [object, problem] : llvm::zip_equal(objects, problems))
    if (!object)
      throw Error(problem);
  return objects;
}

} // namespace oc

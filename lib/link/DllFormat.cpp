// DLLs for Windows. As in an ELF library, the weights are put in after linking.

#include "dialects/rt/Ops.h"
#include "lib/Errors.h"
#include "lib/backend/CodeGenerator.h"
#include "lib/backend/Embedded.h"
#include "lib/backend/MachineCode.h"
#include "lib/backend/Weights.h"
#include "lib/link/Linker.h"
#include "lib/link/ObjectFormat.h"
#include "lib/output/Header.h"
#include "lib/output/StagedFile.h"
#include "passes/target/Tuning.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"
#include "llvm/Object/COFFImportFile.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

#include <set>

namespace oc {

using namespace llvm::COFF;
using namespace llvm::object;

/// Windows loads no image above 0x77000000 bytes. This leaves room for code.
constexpr uint64_t maxDllWeightBytes = 0x70000000;

/// In the order of the export table, which the loader searches by halves.
static std::set<std::string> exportsOf(const Library &library) {
  return {library.function, OC_MODEL_SYMBOL};
}

/// LLD would name the DLL after the pipe that it writes to.
static std::string exportTable(const Library &library) {
  std::string addresses, names, ordinals, texts;
  for (unsigned char byte : llvm::sys::path::filename(library.path))
    texts += llvm::formatv(".byte {0}\n", +byte);
  texts += ".byte 0\n";
  for (auto [number, name] : llvm::enumerate(exportsOf(library))) {
    addresses += llvm::formatv(".rva \"{0}\"\n", name);
    names += llvm::formatv(".rva .Lname{0}\n", number);
    ordinals += llvm::formatv(".short {0}\n", number);
    texts += llvm::formatv(".Lname{0}: .asciz \"{1}\"\n", number, name);
  }
  return llvm::formatv(R"(.section .edata, "dr"
.long 0, 0, 0
.rva .Ldll
.long 1, {0}, {0}
.rva .Laddresses, .Lnames, .Lordinals
.Laddresses: {1}
.Lnames: {2}
.Lordinals: {3}
.Ldll: {4}
)",
                       exportsOf(library).size(), addresses, names, ordinals,
                       texts);
}

/// The exports, and a section that takes the weights' addresses but no bytes.
static nn::Bytes frameObject(const Library &library, uint64_t weightBytes) {
  CodeGenerator generator(library.variants.front());
  llvm::LLVMContext context;
  llvm::Module module("frame", context);
  generator.adopt(module);
  module.setModuleInlineAsm(exportTable(library));
  module.appendModuleInlineAsm(
      llvm::formatv(".section .weights, \"b\"\n.balign {0}\n.globl {1}\n"
                    "{1}: .zero {2}\n",
                    tuning::cacheLineBytes, rt::RTDialect::weightsName,
                    weightBytes + 1)
          .str());
  return generator.generate(module, llvm::CodeGenFileType::ObjectFile);
}

/// Makes that section one of constants in the file.
static void writeImage(raw_ostream &os, std::string image,
                       const Weights &weights) {
  auto file = valueOrThrow(COFFObjectFile::create({image, "dll"}));
  auto &header = const_cast<pe32plus_header &>(*file->getPE32PlusHeader());
  uint32_t start = 0, growth = 0, end = header.SizeOfHeaders;
  for (const SectionRef &reference : file->sections()) {
    auto &section =
        const_cast<coff_section &>(*file->getCOFFSection(reference));
    if (valueOrThrow(reference.getName()) == ".weights") {
      section.PointerToRawData = start = end;
      section.SizeOfRawData = growth =
          llvm::alignTo(section.VirtualSize, header.FileAlignment);
      section.Characteristics =
          IMAGE_SCN_CNT_INITIALIZED_DATA | IMAGE_SCN_MEM_READ;
    } else if (section.SizeOfRawData != 0) {
      end = section.PointerToRawData + section.SizeOfRawData;
      section.PointerToRawData += growth;
    }
  }
  header.SizeOfInitializedData += growth;
  os << StringRef(image).take_front(start);
  weights.write(os, growth);
  os << StringRef(image).drop_front(start);
}

static void writeDll(const Library &library, StagedFile &file) {
  Weights weights(library.module());
  if (weights.size() > maxDllWeightBytes)
    throw Error(llvm::formatv("the weights take {0} bytes, but a DLL has room "
                              "for only {1}",
                              weights.size(), maxDllWeightBytes));
  Linker linker(library.platform());
  for (const nn::Bytes &object :
       emitObjects(library.variants, llvm::to_vector(exportsOf(library))))
    linker.addInput(object->getBuffer());
  linker.addInput(frameObject(library, weights.size())->getBuffer());
  for (StringRef part : runtimeFiles(library.platform()))
    linker.addInput(part);
  linker.addFlags(
      {"-dll", "-noentry", "-nodefaultlib", "-noimplib", "-timestamp:0"});
  std::string image = linker.link();
  file.write([&](raw_ostream &os) { writeImage(os, image, weights); });
}

/// It leaves out `OC_MODEL_SYMBOL`, by which two models would clash.
static void writeImports(const Library &library, StagedFile &file) {
  COFFShortExport function;
  function.Name = library.function;
  throwIfError(writeImportLibrary(llvm::sys::path::filename(library.path),
                                  file.path(), function,
                                  IMAGE_FILE_MACHINE_AMD64, /*MinGW=*/false));
}

constexpr StringLiteral dllEndings[] = {".dll"};
constexpr Companion dllCompanions[] = {
    {".h", "header", headerMark, writeHeader},
    {".lib", "import library", "__IMPORT_DESCRIPTOR_", writeImports}};
constinit const ObjectFormat dllFormat{dllEndings, dllCompanions, writeDll};

} // namespace oc

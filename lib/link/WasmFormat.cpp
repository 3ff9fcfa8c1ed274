// WebAssembly modules. A host refuses a whole module for one instruction that
// it lacks, so each variant is a module of its own. The file is the first of
// them, followed by the custom sections that `docs/webassembly.md` describes.

#include "lib/Errors.h"
#include "lib/backend/Embedded.h"
#include "lib/backend/MachineCode.h"
#include "lib/backend/Weights.h"
#include "lib/link/Linker.h"
#include "lib/link/ObjectFormat.h"
#include "lib/output/Loader.h"
#include "lib/output/StagedFile.h"

#include "llvm/BinaryFormat/Wasm.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/LEB128.h"
#include "llvm/Support/Path.h"

namespace oc {

namespace json = llvm::json;

constexpr int64_t wasmFormatVersion = 1;
constexpr uint64_t wasmStackBytes = 1 << 20;
/// The address space, less the stack and as much for the runtime.
constexpr uint64_t maxWasmBytes = (uint64_t(1) << 32) - 2 * wasmStackBytes;

static void checkFitsWasm(const Signature &signature, const Weights &weights) {
  if (!signature.suppliedNodes.empty())
    throw Error("a program cannot supply the operator '" +
                signature.suppliedNodes.front().operatorName.str() +
                "' to WebAssembly");
  uint64_t bytes = weights.size();
  for (const ValueInfo &value : llvm::concat<const ValueInfo>(
           signature.inputs, signature.outputs, signature.states))
    bytes += nn::product(value.shape).asConstant().value_or(0) *
             (value.type == OC_STRING ? 8 : oc_type_info(value.type).size);
  if (bytes > maxWasmBytes)
    throw Error(llvm::formatv("the weights, inputs and outputs take {0} bytes, "
                              "but WebAssembly has only 4 GB of addresses",
                              bytes));
}

static json::Array describePorts(ArrayRef<ValueInfo> values) {
  auto text = [](StringRef name) {
    return json::isUTF8(name) ? name.str() : json::fixUTF8(name);
  };
  json::Array ports;
  for (const ValueInfo &value : values) {
    json::Array shape;
    for (const nn::Dim &size : value.shape)
      shape.push_back(size.isConstant() ? json::Value(size.getOffset())
                                        : text(symbolOf(size)));
    ports.push_back(json::Object{{"name", text(value.name)},
                                 {"type", oc_type_info(value.type).name},
                                 {"shape", std::move(shape)},
                                 {"form", int64_t(value.form)}});
  }
  return ports;
}

static std::string linkWasm(const Variant &variant) {
  Linker linker(*variant.platform);
  for (const nn::Bytes &object : emitObjects(variant, {OC_MODEL_SYMBOL}))
    linker.addInput(object->getBuffer());
  for (StringRef part : runtimeFiles(*variant.platform))
    linker.addInput(part);
  // With the stack first, its overflow traps.
  linker.addFlags({"--no-entry", "--undefined=oc_wasm_open", "--strip-all",
                   "--fatal-warnings", "--stack-first", "-z",
                   "stack-size=" + std::to_string(wasmStackBytes)});
  return linker.link();
}

/// Starts a custom section, whose contents of that size must follow.
static raw_ostream &startSection(raw_ostream &os, StringRef part,
                                 uint64_t bytes) {
  std::string name = "onnx_compile." + part.str();
  os << char(llvm::wasm::WASM_SEC_CUSTOM);
  llvm::encodeULEB128(llvm::getULEB128Size(name.size()) + name.size() + bytes,
                      os);
  llvm::encodeULEB128(name.size(), os);
  return os << name;
}

static void writeWasm(const Library &library, StagedFile &file) {
  Signature signature(library.module());
  Weights weights(library.module());
  checkFitsWasm(signature, weights);
  json::Array cpus;
  for (const Variant &variant : library.variants)
    cpus.push_back(variant.target->name);
  std::string model = llvm::formatv(
      "{0}",
      json::Value(json::Object{{"version", wasmFormatVersion},
                               {"cpus", std::move(cpus)},
                               {"inputs", describePorts(signature.inputs)},
                               {"outputs", describePorts(signature.outputs)}}));
  auto modules = llvm::map_to_vector(library.variants, linkWasm);
  file.write([&](raw_ostream &os) {
    os << modules.front();
    startSection(os, "model", model.size()) << model;
    for (const std::string &module : llvm::drop_begin(modules))
      startSection(os, "variant", module.size()) << module;
    weights.write(startSection(os, "weights", weights.size()), weights.size());
  });
}

static void writeLoader(const Library &library, StagedFile &file) {
  file.write([&](raw_ostream &os) {
    printLoader(os, llvm::sys::path::filename(library.path));
  });
}

static void writeDeclarations(const Library &library, StagedFile &file) {
  file.write([&](raw_ostream &os) {
    printDeclarations(os, Signature(library.module()));
  });
}

constexpr StringLiteral wasmEndings[] = {".wasm"};
constexpr Companion wasmCompanions[] = {
    {".mjs", "loader", loaderMark, writeLoader},
    {".d.mts", "type declarations", loaderMark, writeDeclarations}};
constinit const ObjectFormat wasmFormat{wasmEndings, wasmCompanions, writeWasm};

} // namespace oc

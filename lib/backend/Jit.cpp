#include "lib/backend/Jit.h"

#include "dialects/rt/Ops.h"
#include "lib/Errors.h"
#include "lib/backend/Embedded.h"
#include "lib/backend/MachineCode.h"
#include "lib/backend/Weights.h"
#include "passes/llvm/Strings.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"

namespace oc {

using namespace llvm::orc;

namespace {
struct LoadedModel {
  std::unique_ptr<llvm::WritableMemoryBuffer> weights;
  std::unique_ptr<LLJIT> jit;
};
} // namespace

static std::unique_ptr<llvm::WritableMemoryBuffer>
loadWeights(const Weights &weights) {
  auto memory = allocateWeights(weights.size());
  weights.consume([&](uint64_t offset, StringRef data) {
    llvm::copy(data, memory->getBufferStart() + offset);
  });
  return memory;
}

onnx_compile::Model jitCompile(ModuleOp lowered, const Cpu &target) {
  if (!target.runsOnHost())
    throw Error("this machine cannot run code for " + target.name.str());
  SmallVector<nn::Bytes> objects =
      emitObjects(Variant{lowered, &target}, {OC_MODEL_SYMBOL});
  for (StringRef object :
       runtimeFiles(Platform::host(), needsTextRuntime(lowered)))
    objects.push_back(llvm::MemoryBuffer::getMemBuffer(
        object, "runtime", /*RequiresNullTerminator=*/false));

  auto loaded = std::make_shared<LoadedModel>();
  loaded->weights = loadWeights(Weights(lowered));
  loaded->jit = valueOrThrow(
      LLJITBuilder()
          .setPlatformSetUp(setUpInactivePlatform)
          .setObjectLinkingLayerCreator([](ExecutionSession &session) {
            return std::make_unique<ObjectLinkingLayer>(session);
          })
          .create());
  LLJIT &jit = *loaded->jit;
  throwIfError(jit.getMainJITDylib().define(absoluteSymbols(
      {{jit.mangleAndIntern(rt::RTDialect::weightsName),
        ExecutorSymbolDef::fromPtr(loaded->weights->getBufferStart())}})));
  for (nn::Bytes &object : objects)
    throwIfError(jit.addObjectFile(std::move(object)));
  auto *getModel =
      valueOrThrow(jit.lookup(OC_MODEL_SYMBOL)).toPtr<const OcModel *()>();
  return onnx_compile::Model({loaded, getModel()});
}

} // namespace oc

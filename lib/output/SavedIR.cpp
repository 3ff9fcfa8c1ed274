#include "lib/output/SavedIR.h"

#include "dialects/nn/Constants.h"
#include "dialects/nn/Dialect.h"
#include "lib/Errors.h"
#include "lib/output/StagedFile.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "llvm/Support/Path.h"

namespace oc {

/// Moves the large constants to `os`, which will be the file `name`.
static void moveConstants(ModuleOp module, StringRef name, raw_ostream &os) {
  MLIRContext *context = module.getContext();
  llvm::Error problems = llvm::Error::success();
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](TypedAttr constant) -> std::optional<Attribute> {
    if (!isa<nn::BlobAttr, DenseResourceElementsAttr>(constant))
      return std::nullopt;
    llvm::Expected<nn::Bytes> bytes = nn::readConstant(constant);
    if (!bytes) {
      problems = llvm::joinErrors(std::move(problems), bytes.takeError());
      return constant;
    }
    uint64_t offset = os.tell();
    os << (*bytes)->getBuffer();
    return nn::BlobAttr::get(context, constant.getType(),
                             StringAttr::get(context, name), offset,
                             (*bytes)->getBufferSize());
  });
  replacer.recursivelyReplaceElementsIn(module);
  throwIfError(std::move(problems));
}

void saveIR(ModuleOp module, StringRef path) {
  auto print = [&](raw_ostream &os) {
    module->print(os, OpPrintingFlags().enableDebugInfo());
  };
  if (isStream(path))
    return writeOutput(path, print);

  bool hasWeights = false;
  StagedFile weights(path + ".weights", [&](raw_ostream &os) {
    moveConstants(module, llvm::sys::path::filename(path).str() + ".weights",
                  os);
    hasWeights = os.tell() > 0;
  });
  StagedFile text(path, print);
  if (hasWeights)
    weights.commit();
  text.commit();
}

} // namespace oc

#include "frontend/file/ConstantStrings.h"

#include "dialects/nn/Constants.h"
#include "frontend/Refusal.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/JSON.h"

namespace oc::frontend {

int32_t ConstantStrings::number(StringRef text) {
  if (size_t offset = 0; !llvm::json::isUTF8(text, &offset))
    refuse("the string '{0}' is not valid UTF-8 at byte {1}",
           llvm::json::fixUTF8(text.take_front(60)), offset);
  auto [entry, isNew] = numbers.try_emplace(StringAttr::get(&context, text),
                                            static_cast<int32_t>(texts.size()));
  if (isNew)
    texts.push_back(entry->first);
  return entry->second;
}

TypedAttr ConstantStrings::makeConstant(RankedTensorType type,
                                        ArrayRef<StringRef> elements) {
  if (std::ssize(elements) != type.getNumElements())
    refuse("it has {0} elements, but shape {1} takes {2}", elements.size(),
           nn::toString(nn::shapeOf(type)), type.getNumElements());
  auto bytes = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
      elements.size() * sizeof(int32_t));
  char *next = bytes->getBufferStart();
  for (StringRef text : elements)
    llvm::support::endian::writeNext<int32_t, llvm::endianness::little>(
        next, number(text));
  return nn::makeConstant(type, std::move(bytes));
}

} // namespace oc::frontend

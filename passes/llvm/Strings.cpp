#include "passes/llvm/Strings.h"

#include "dialects/nn/Constants.h"
#include "dialects/nn/Dialect.h"
#include "runtime/text/layout.h"

#include "llvm/Support/JSON.h"
#include "llvm/Support/xxhash.h"

namespace oc {

template <typename T>
static StringRef bytesIn(ArrayRef<T> values) {
  return {reinterpret_cast<const char *>(values.data()),
          values.size() * sizeof(T)};
}

TypedAttr packConstantStrings(ModuleOp module) {
  auto fail = [&](const Twine &problem) {
    emitError(module.getLoc(), problem);
    return nullptr;
  };
  SmallVector<StringRef> strings{""};
  if (auto all =
          module->getAttrOfType<ArrayAttr>(nn::NNDialect::stringsAttrName))
    strings = llvm::to_vector(all.getAsValueRange<StringAttr>());
  std::string texts;
  SmallVector<uint32_t> offsets{0};
  for (StringRef text : strings) {
    texts.append(text).push_back('\0');
    offsets.push_back(texts.size());
  }
  if (texts.size() > INT32_MAX)
    return fail("the constant strings take more than 2 GiB");
  if (!llvm::json::isUTF8(texts))
    return fail("a constant string is not valid UTF-8");

  // A seed that depends on the texts is the same in each build, and yet they
  // cannot be chosen to collide under it.
  SmallVector<int32_t> slots(llvm::PowerOf2Ceil(2 * strings.size()));
  OcConstantStrings header{llvm::xxh3_64bits(texts),
                           static_cast<uint32_t>(strings.size()),
                           static_cast<uint32_t>(slots.size() - 1)};
  for (int32_t number = 1; number < std::ssize(strings); ++number) {
    StringRef text = strings[number];
    uint32_t place =
        text.empty() ? 0 : oc_hash_text(header.seed, text.data(), text.size());
    while (slots[place & header.mask] != 0 &&
           strings[slots[place & header.mask]] != text)
      ++place;
    if (strings[std::exchange(slots[place & header.mask], number)] == text)
      return fail("the constant string '" + text + "' has two numbers");
  }

  std::string whole = (bytesIn(ArrayRef(header)) + bytesIn(ArrayRef(offsets)) +
                       bytesIn(ArrayRef(slots)) + texts)
                          .str();
  return nn::makeConstant(
      RankedTensorType::get(std::ssize(whole),
                            IntegerType::get(module.getContext(), 8)),
      llvm::MemoryBuffer::getMemBufferCopy(whole));
}

} // namespace oc

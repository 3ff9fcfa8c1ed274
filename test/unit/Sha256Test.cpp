#include "provider/cache/Sha256.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SHA256.h"

#include <gtest/gtest.h>

namespace oc::provider {

TEST(Sha256, AgreesWithLLVMAtEveryLengthAndSplit) {
  std::string text;
  for (int length = 0; length < 300; ++length) {
    std::string expected =
        llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(text)),
                    /*LowerCase=*/true);
    for (bool usesExtensions : {false, true}) {
      Sha256 hash(usesExtensions);
      hash.add(text.substr(0, length / 3));
      hash.add(text.substr(length / 3));
      EXPECT_EQ(hash.finish(), expected) << length;
    }
    text += char(37 * length);
  }
}

} // namespace oc::provider

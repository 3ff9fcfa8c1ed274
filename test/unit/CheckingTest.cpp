// The checking mode, on kernels that are written to be faulty.

extern "C" {
#include "runtime/checking.h"
}

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

namespace {

constexpr int64_t resultLength = 5, scratchLength = 16;

/// What the mode says of a kernel that runs `body` on its result and scratch.
std::string verdictOn(void (*body)(int32_t *result, int32_t *scratch)) {
  std::array<int32_t, resultLength> result{};
  OcWord arguments[] = {{result.data()}, {reinterpret_cast<void *>(body)}};
  auto kernel = [](const void *packed, void *scratch, int64_t, int64_t) {
    const auto *words = static_cast<void *const *>(packed);
    reinterpret_cast<decltype(body)>(words[1])(static_cast<int32_t *>(words[0]),
                                               static_cast<int32_t *>(scratch));
  };
  OcCall call{};
  size_t bytes = sizeof result;
  bool passes = oc_run_checked(&call,
                               {.kernel = kernel,
                                .arguments = arguments,
                                .tasks = 1,
                                .scratch = scratchLength * sizeof(int32_t),
                                .results = 1,
                                .result_bytes = &bytes,
                                .kept_bytes = SIZE_MAX},
                               /*threads=*/1);
  oc_block_free(&call.scratch);
  oc_block_free(&call.trial);
  EXPECT_EQ(call.status, passes ? OC_OK : OC_INTERNAL_ERROR);
  return passes ? std::to_string(result.back()) : call.message.text;
}

} // namespace

TEST(Checking, PassesASoundKernel) {
  EXPECT_EQ(verdictOn([](int32_t *result, int32_t *scratch) {
              std::fill_n(scratch, scratchLength, 7);
              std::copy_n(scratch, resultLength, result);
            }),
            "7");
}

TEST(Checking, FindsAnElementThatIsNeverWritten) {
  std::string unwritten = "a kernel left an element unwritten, or read one";
  EXPECT_EQ(verdictOn([](int32_t *result, int32_t *) {
              std::fill_n(result, resultLength - 1, 7);
            }),
            unwritten);
  EXPECT_EQ(verdictOn([](int32_t *result, int32_t *scratch) {
              std::fill_n(result, resultLength, scratch[9]);
            }),
            unwritten);
}

TEST(Checking, GuardsTheEnds) {
  std::string outside = "a kernel wrote outside its result";
  EXPECT_EQ(verdictOn([](int32_t *result, int32_t *) {
              std::fill_n(result, resultLength + 1, 7);
            }),
            outside);
  EXPECT_EQ(verdictOn([](int32_t *result, int32_t *) { result[-1] = 7; }),
            outside);
  EXPECT_EQ(verdictOn([](int32_t *, int32_t *scratch) {
              scratch[scratchLength] = 7;
            }),
            "a kernel wrote past its scratch memory");
}

#include "dialects/symbolic/Dim.h"
#include "dialects/symbolic/Indexing.h"

#include <gtest/gtest.h>

namespace oc::nn {

static const Dim batch = Dim::size("batch"), seq = Dim::size("seq");

TEST(Dim, EqualValuesHaveOneForm) {
  EXPECT_EQ((batch + seq) * (batch - seq), batch * batch - seq * seq);
  EXPECT_EQ(min(batch, seq), min(seq, batch));
  EXPECT_EQ((2 * seq + batch - 1).str(), "batch + 2 * seq - 1");
}

TEST(Dim, DivisionResolvesAnInferredSize) {
  EXPECT_EQ(floorDiv(batch * seq * 768, batch * seq * 64), Dim(12));
  EXPECT_EQ(floorDiv(batch * (seq + 1), seq + 1), batch);
}

TEST(Dim, ADynamicSizeMayBeZeroOrOne) {
  EXPECT_FALSE(isEqual(seq, 1).isConstant());
  EXPECT_FALSE(isLess(0, seq).isConstant());
  EXPECT_EQ(isLess(seq, 0), Dim(0));
  EXPECT_EQ(min(seq, INT64_MAX), seq);
}

TEST(Dim, LanesStayAdjacentThroughAReshape) {
  Dim vector = Dim::index("vector", 24), lane = Dim::index("lane", 16);
  Index split = reshapeIndex({16 * vector + lane}, {384}, {12, 32});
  EXPECT_EQ(split[0], floorDiv(vector, 2));
  EXPECT_EQ(split[1], 16 * mod(vector, 2) + lane);
}

TEST(Dim, AnOverflowIsNoFact) {
  Dim huge = int64_t(1) << 62;
  EXPECT_NE(huge * seq * 4, Dim(0));
  EXPECT_FALSE(provablyAtMost(huge * seq * 2, 0));
  EXPECT_EQ(isLess(Dim(INT64_MAX) + 1, 0), Dim(0));
  EXPECT_EQ(Dim(-1) - INT64_MIN, Dim(INT64_MAX));
  EXPECT_EQ((huge * seq * 2).estimate(3), INT64_MAX);
  EXPECT_FALSE(provablyAtMost(batch * seq, INT64_MAX));
}

} // namespace oc::nn

#include "dialects/nn/Dim.h"
#include "dialects/nn/Indexing.h"

#include <gtest/gtest.h>

#include <random>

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

/// Rebuilds `dim` with constants for its symbols, which folds it to one.
static int64_t valueAt(const Dim &dim, int64_t batchValue, int64_t seqValue) {
  Dim sum = dim.getOffset();
  for (const Dim::Term &term : dim.getTerms()) {
    Dim product = term.coefficient;
    for (const AtomRef &atom : term.factors) {
      if (atom->isSymbol()) {
        product *= atom->name == "batch" ? batchValue : seqValue;
        continue;
      }
      auto *operation = atom->kind == Atom::FloorDiv ? floorDiv
                        : atom->kind == Atom::Min    ? min
                        : atom->kind == Atom::Max    ? max
                                                     : isLess;
      Dim result = valueAt(atom->operands[0], batchValue, seqValue);
      for (const Dim &operand : llvm::drop_begin(atom->operands))
        result = operation(result, valueAt(operand, batchValue, seqValue));
      product *= result;
    }
    sum += product;
  }
  return sum.getOffset();
}

TEST(Dim, SimplificationKeepsValuesAndBounds) {
  std::mt19937 random(1);
  auto below = [&](int64_t limit) { return int64_t(random() % limit); };
  for (int trial = 0; trial < 3000; ++trial) {
    int64_t b = below(7), s = below(40), c = below(19) - 6;
    std::vector<std::pair<Dim, int64_t>> known{{batch, b}, {seq, s}, {c, c}};
    for (int step = 0; step < 6; ++step) {
      auto [x, i] = known[below(std::ssize(known))];
      auto [y, j] = known[below(std::ssize(known))];
      int64_t k = below(8) + 1;
      std::pair<Dim, int64_t> choices[] = {
          {x + y, i + j},
          {x - y, i - j},
          {x * k, i * k},
          {x * batch, i * b},
          {min(x, y), std::min(i, j)},
          {max(x, y), std::max(i, j)},
          {isLess(x, y), i < j},
          {floorDiv(x, k), llvm::divideFloorSigned(i, k)},
          {floorDiv(x, seq + 1), llvm::divideFloorSigned(i, s + 1)}};
      auto [dim, value] =
          known.emplace_back(choices[below(std::size(choices))]);
      ASSERT_EQ(valueAt(dim, b, s), value) << dim.str();
      ASSERT_LE(dim.bounds().low, value) << dim.str();
      ASSERT_GE(dim.bounds().high, value) << dim.str();
    }
  }
}

} // namespace oc::nn

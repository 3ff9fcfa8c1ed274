// Builds random expressions, and compares all that `Dim` says about them with
// arithmetic on exact integers.

#include "dialects/nn/Dialect.h"
#include "dialects/symbolic/Dim.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/ADT/DynamicAPInt.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/ScopedPrinter.h"

#include <gtest/gtest.h>

#include <random>

namespace oc::nn {
namespace {

using Exact = llvm::DynamicAPInt;

/// An expression, and its value where the symbols have the trial's values.
struct Sample {
  Dim dim;
  Exact value;
};

class Trial {
public:
  explicit Trial(uint64_t seed) : random(seed) {
    for (StringRef name : {"m", "n"})
      addSymbol(Dim::size(name), std::clamp<int64_t>(number(), 0, maxAxisSize));
    addSymbol(Dim::data("d"), signedNumber());
    if (Sample limit = pick(); limit.value > 0 && limit.value <= maxAxisSize)
      addSymbol(Dim::index("i", limit.dim),
                below(2) ? 0 : int64_t(limit.value) - 1);
    for (int i = 0; i < 4; ++i) {
      int64_t constant = signedNumber();
      samples.push_back({constant, Exact(constant)});
    }
  }

  /// Recent samples are likelier, so that expressions grow deep.
  Sample pick() {
    size_t count = samples.size();
    return samples[std::max(below(count), below(count) * below(2))];
  }

  Sample grow() {
    Sample sample = combine(pick(), pick());
    if (sample.dim.countAtoms() < 200)
      samples.push_back(sample);
    return sample;
  }

  Exact valueOf(const Dim &dim) const {
    Exact sum(dim.getOffset());
    for (const Dim::Term &term : dim.getTerms()) {
      Exact product(term.coefficient);
      for (const AtomRef &atom : term.factors)
        product *= valueOf(*atom);
      sum += product;
    }
    return sum;
  }

  Dim withValues(const Dim &dim) const {
    return dim.substitute(
        [&](const AtomRef &symbol) { return symbols.at(symbol->name); });
  }

private:
  uint64_t below(uint64_t limit) { return random() % limit; }

  /// Small, or near 2^31, 2^48 or 2^63. The last may be 2^63 itself, which
  /// becomes the lowest `int64_t`.
  int64_t number() {
    constexpr uint64_t centres[] = {2,          2,          7,
                                    1ULL << 31, 1ULL << 48, 1ULL << 63};
    return static_cast<int64_t>(centres[below(std::size(centres))] + below(5) -
                                2);
  }
  int64_t signedNumber() { return below(3) ? number() : ~number(); }

  void addSymbol(const Dim &symbol, int64_t value) {
    symbols[symbol.asAtom()->name] = value;
    samples.push_back({symbol, Exact(value)});
  }

  Sample combine(const Sample &x, const Sample &y) {
    const auto &[a, i] = x;
    const auto &[b, j] = y;
    switch (below(j == 0 ? 8 : 11)) {
    case 0:
      return {a + b, i + j};
    case 1:
      return {a - b, i - j};
    case 2:
      return {a * b, i * j};
    case 3:
      return {min(a, b), std::min(i, j)};
    case 4:
      return {max(a, b), std::max(i, j)};
    case 5:
      return {isLess(a, b), Exact(i < j)};
    case 6:
      return {choose(isLess(a, 0), a + b, a), i < 0 ? i + j : i};
    case 7:
      return {isEqual(a, b), Exact(i == j)};
    case 8:
      return {floorDiv(a, b), llvm::floorDiv(i, j)};
    case 9:
      return {mod(a, b), i - llvm::floorDiv(i, j) * j};
    default:
      return j > 0 ? Sample{ceilDiv(a, b), llvm::ceilDiv(i, j)}
                   : Sample{-a, -i};
    }
  }

  Exact valueOf(const Atom &atom) const {
    if (atom.isSymbol())
      return Exact(symbols.at(atom.name));
    Exact result = valueOf(atom.operands.front());
    for (const Dim &operand : llvm::drop_begin(atom.operands)) {
      Exact next = valueOf(operand);
      result = atom.kind == Atom::FloorDiv ? llvm::floorDiv(result, next)
               : atom.kind == Atom::Min    ? std::min(result, next)
               : atom.kind == Atom::Max    ? std::max(result, next)
                                           : Exact(result < next);
    }
    return result;
  }

  std::mt19937_64 random;
  llvm::StringMap<int64_t> symbols;
  std::vector<Sample> samples;
};

/// Calls `check` on each sample of the seeded trials, until one fails.
void forEachSample(int trials, function_ref<void(Trial &, Sample)> check) {
  for (int seed = 0; seed < trials; ++seed) {
    Trial trial(seed);
    for (int step = 0; step < 12; ++step) {
      Sample sample = trial.grow();
      check(trial, sample);
      ASSERT_FALSE(testing::Test::HasFailure())
          << "seed " << seed << ": " << sample.dim.str();
    }
  }
}

} // namespace

TEST(DimProperty, SimplificationKeepsTheValue) {
  forEachSample(5000, [](Trial &trial, const Sample &sample) {
    EXPECT_TRUE(trial.valueOf(sample.dim) == sample.value);
    EXPECT_TRUE(trial.valueOf(trial.withValues(sample.dim)) == sample.value);
  });
}

TEST(DimProperty, BoundsAndProofsHold) {
  int proofs = 0;
  forEachSample(5000, [&](Trial &trial, const Sample &sample) {
    auto [low, high] = sample.dim.bounds();
    EXPECT_TRUE(low == INT64_MIN || low <= sample.value);
    EXPECT_TRUE(high == INT64_MAX || sample.value <= high);
    Sample other = trial.pick();
    for (const auto &[a, b] : {std::pair(sample, other), {other, sample}}) {
      bool isProved = provablyAtMost(a.dim, b.dim);
      EXPECT_TRUE(!isProved || a.value <= b.value) << other.dim.str();
      proofs += isProved;
    }
  });
  EXPECT_GT(proofs, 20000);
}

TEST(DimProperty, TextKeepsTheValue) {
  MLIRContext context;
  context.loadDialect<NNDialect>();
  forEachSample(1000, [&](Trial &trial, const Sample &sample) {
    // The text has no indices.
    Dim dim = sample.dim.substitute([&](const AtomRef &symbol) {
      return symbol->kind == Atom::Index ? trial.withValues(Dim(symbol))
                                         : Dim(symbol);
    });
    auto parsed = dyn_cast_if_present<DimsAttr>(mlir::parseAttribute(
        "#nn.dims<" + llvm::to_string(dim) + ">", &context));
    ASSERT_TRUE(parsed);
    EXPECT_TRUE(trial.valueOf(parsed.getValues().front()) == sample.value);
  });
}

} // namespace oc::nn

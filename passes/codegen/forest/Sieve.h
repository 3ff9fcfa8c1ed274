// Finds leaves by sieving, as `ForestTables.h` describes.

#pragma once

#include "passes/codegen/forest/ForestBlock.h"

namespace oc::codegen {

/// A set is the schedule's `vectors` vectors of 32-bit words. Bit `b` of word
/// `w` is row `b * words + w`, so a vector of words stands for adjacent rows.
class Sieve {
public:
  /// The rows that a set holds.
  static int64_t capacity(nn::ScheduleAttr schedule) {
    return wordBits * schedule.getLanes() * schedule.getVectors();
  }
  /// True if a tree's values are looked up in registers, for many rows at once.
  static bool permutesLeaves(nn::PackedForestOp op,
                             const FunctionBuilder &code);

  /// It takes no memory in a call for which `isUsed` is 0.
  Sieve(ForestBlock &block, const Dim &isUsed);

  /// Adds the leaves of all trees to the block's totals.
  void emit();

private:
  static constexpr int64_t wordBits = 32;

  Lanes load(const Dim &set) const { return sets.loadRun(set * words, words); }
  void store(const Dim &set, Lanes rows) const {
    sets.storeRun(set * words, rows);
  }
  Lanes uniformSet(int32_t word) const;

  /// Runs `body` for the bits and words that stand for the block's rows, and
  /// for those after them that have the same bit as the last.
  void forEachRow(function_ref<void(Dim bit, Dim word)> body);
  void fillBins();
  void fillBinsOf(const Dim &search, const Dim &lane);
  void fillParities();

  void drawFences(const Dim &tree, const Dim &leaves);
  /// Leaves a Gray code of each row's leaf in `planes`.
  void countFences(const Dim &leaves);
  /// For one vector of words, the leaves' numbers as fields of `fieldBits`.
  /// Field `f` of result `i` is for the bit `f * fieldBits + i`.
  SmallVector<Lanes> decodeLeaves(int64_t vector);
  void permuteLeaves(const Dim &firstLeaf, const Dim &start);
  void loadLeaves(const Dim &firstLeaf, const Dim &start);

  ForestBlock &block;
  IndexSpace &space;
  FunctionBuilder &code;
  const ForestTable searches, cuts, parities, splits;
  const int64_t words, setCount, mostLeaves, planeCount, fieldBits;
  Type word;
  /// `keys` has those of a vector of features, for each row. `planes` has a set
  /// for each bit of a leaf's number, and `numbers` has those numbers.
  Buffer sets, keys, planes, numbers;
};

} // namespace oc::codegen

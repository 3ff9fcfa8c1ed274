// The arithmetic of `nn.block_matmul`, on floats or on bytes.
//
// Both work on groups: runs of the depth that lie in one block, so that their
// products are summed before they are scaled. A thread prepares each group of a
// row once, in the order in which a tile reads them.

#pragma once

#include "passes/codegen/elements/KernelEmitter.h"

namespace oc::codegen {

class BlockMultiplier {
public:
  /// There is room for `tiles` tiles of prepared rows.
  static std::unique_ptr<BlockMultiplier> of(KernelEmitter &kernel,
                                             const Dim &tiles);
  virtual ~BlockMultiplier() = default;

  /// The first rows of a tile, times one panel.
  struct Tile {
    Dim number, panel;
    int64_t rows;
    /// Where their totals start, and the distance between the rows there.
    const Buffer &totals;
    Dim offset, pitch;
  };

  /// Consecutive groups.
  struct Slab {
    Dim first, count;
  };

  /// Makes the row of `lhs` at `source` that `row` of a `tile`.
  void prepareRow(const Index &source, const Dim &tile, const Dim &row);

  /// Adds one group to the totals, from the weights where they lie.
  virtual void addGroup(const Tile &tile, const Dim &group) = 0;
  /// Unpacks a slab of a panel into scratch memory.
  void stage(const Dim &panel, const Slab &slab);
  /// Adds the slab that is staged, and calls `onGroup` with each of its
  /// positions.
  virtual void addStaged(const Tile &tile, const Slab &slab,
                         function_ref<void(Dim)> onGroup) = 0;

  /// Asks for a word of each column, which counts on into the next panels.
  void prefetchWord(const Dim &panel, const Dim &word);
  /// The same for the scales and zero points of a block.
  void prefetchBlock(const Dim &panel, const Dim &block);

  /// The elements in a group, a column's words for them, the groups in a block
  /// and in a row, and the most in a slab.
  const int64_t groupLength, groupWords, blockGroups, groups, slabGroups;

protected:
  BlockMultiplier(KernelEmitter &kernel, nn::BlockMatMulOp op,
                  const Dim &tiles);

  /// A group of a row, as vectors.
  using Elements = SmallVector<Lanes, 8>;
  /// Stores them as that `record`.
  virtual void prepareGroup(const Elements &elements, const Dim &record) = 0;
  /// Stages the group that is at `position` in its slab.
  virtual void stageGroup(const Dim &panel, const Dim &group,
                          const Dim &position) = 0;

  /// A record is what is prepared for one group of one row.
  Dim recordOf(const Dim &tile, const Dim &group, const Dim &row) const;
  /// A vector of the codes, scales or zero points.
  Lanes readPanel(Tensor operand, const Dim &panel, const Dim &position,
                  int64_t vector);
  Lanes readWord(const Dim &panel, const Dim &group, const Dim &word,
                 int64_t vector) {
    return readPanel(op.getCodes(), panel, group * groupWords + word, vector);
  }
  Lanes readScale(const Dim &panel, const Dim &group, int64_t vector);
  Lanes readZero(const Dim &panel, const Dim &group, int64_t vector);
  /// Adds `x` times `scale` to a vector of the totals.
  void addToTotals(const Tile &tile, int64_t row, int64_t vector, Lanes x,
                   Lanes scale);

  KernelEmitter &kernel;
  IndexSpace &space;
  nn::BlockMatMulOp op;
  /// The rows of a whole tile, and the vectors in a row.
  const int64_t bits, lanes, tileRows, vectors;
  const Dim records;
};

std::unique_ptr<BlockMultiplier> createFloatMultiplier(KernelEmitter &kernel,
                                                       nn::BlockMatMulOp op,
                                                       const Dim &tiles);
std::unique_ptr<BlockMultiplier> createByteMultiplier(KernelEmitter &kernel,
                                                      nn::BlockMatMulOp op,
                                                      const Dim &tiles);

} // namespace oc::codegen

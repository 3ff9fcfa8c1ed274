#include "passes/codegen/matmul/BlockMultiplier.h"

#include "passes/codegen/builder/Conversions.h"
#include "passes/schedule/BlockForm.h"

namespace oc::codegen {

using namespace nn;

std::unique_ptr<BlockMultiplier> BlockMultiplier::of(KernelEmitter &kernel,
                                                     const Dim &tiles) {
  auto op = cast<BlockMatMulOp>(kernel.op.getAnchor().getOperation());
  return multipliesBytes(op, kernel.code.target, kernel.code.lanes)
             ? createByteMultiplier(kernel, op, tiles)
             : createFloatMultiplier(kernel, op, tiles);
}

BlockMultiplier::BlockMultiplier(KernelEmitter &kernel, BlockMatMulOp op,
                                 const Dim &tiles)
    : groupLength(groupLengthOf(op)),
      groupWords(groupLength / op.getFieldsPerWord()),
      blockGroups(op.getBlockRows() / groupLength),
      groups(op.getTerms().getOffset() / groupLength),
      slabGroups(
          kernel.schedule.getDepth() == 0
              ? groups
              : std::clamp<int64_t>(kernel.schedule.getDepth() / groupLength, 1,
                                    groups)),
      kernel(kernel), space(kernel.space), op(op),
      bits(static_cast<int64_t>(op.getBits())), lanes(kernel.code.lanes),
      tileRows(kernel.schedule.getRows()),
      vectors(BlockMatMulOp::panelWidth / lanes),
      records(tiles * groups * tileRows) {}

Dim BlockMultiplier::recordOf(const Dim &tile, const Dim &group,
                              const Dim &row) const {
  return (tile * groups + group) * tileRows + row;
}

void BlockMultiplier::prepareRow(const Index &source, const Dim &tile,
                                 const Dim &row) {
  space.loop(groups, {}, [&](const Dim &group) {
    Elements elements;
    for (int64_t first = 0; first < groupLength; first += lanes)
      elements.push_back(splat(kernel.elements.get(
          op.getLhs(),
          join(source, group * groupLength + first + space.lane()))));
    prepareGroup(elements, recordOf(tile, group, row));
  });
}

void BlockMultiplier::stage(const Dim &panel, const Slab &slab) {
  space.loop(slab.count, {}, [&](const Dim &position) {
    stageGroup(panel, slab.first + position, position);
  });
}

Lanes BlockMultiplier::readPanel(Tensor operand, const Dim &panel,
                                 const Dim &position, int64_t vector) {
  return splat(kernel.elements.get(
      operand, {panel, position, vector * lanes + space.lane()}));
}

Lanes BlockMultiplier::readScale(const Dim &panel, const Dim &group,
                                 int64_t vector) {
  return readPanel(op.getScales(), panel, floorDiv(group, blockGroups), vector);
}

Lanes BlockMultiplier::readZero(const Dim &panel, const Dim &group,
                                int64_t vector) {
  return castTo(
      readPanel(op.getZeros(), panel, floorDiv(group, blockGroups), vector),
      kernel.code.getF32Type());
}

void BlockMultiplier::addToTotals(const Tile &tile, int64_t row, int64_t vector,
                                  Lanes x, Lanes scale) {
  Dim place = tile.offset + tile.pitch * row + vector * lanes + space.lane();
  tile.totals.store(place, multiplyAdd(x, scale, tile.totals.load(place)));
}

void BlockMultiplier::prefetchWord(const Dim &panel, const Dim &word) {
  kernel.elements.prefetch(op.getCodes(), {panel, 0, 0},
                           word * BlockMatMulOp::panelWidth);
}

void BlockMultiplier::prefetchBlock(const Dim &panel, const Dim &block) {
  for (Tensor operand : {Tensor(op.getScales()), Tensor(op.getZeros())})
    kernel.elements.prefetch(operand, {panel, 0, 0},
                             block * BlockMatMulOp::panelWidth);
}

} // namespace oc::codegen

#include "passes/codegen/matmul/SaturationRepair.h"

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/matmul/ByteProducts.h"
#include "passes/target/Tuning.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace oc::codegen {

using namespace nn;

constexpr int64_t bitsPerBlock = 64;

SaturationRepair::SaturationRepair(KernelEmitter &kernel, ArrayRef<Dim> depth,
                                   TileShape shape)
    : space(kernel.space), outerDepth(depth.drop_back()),
      steps(depth.back().getOffset()),
      blockLength(std::min(steps, bitsPerBlock)),
      blocks(llvm::divideCeilSigned(steps, blockLength)),
      vectors(shape.vectors),
      largeWeights(kernel.allocateScratch(kernel.code.getI64Type(),
                                          product(outerDepth) * blocks)),
      sums(kernel.allocateScratch(kernel.code.getI32Type(),
                                  shape.rows * vectors * kernel.code.lanes)) {}

Dim SaturationRepair::startOf(const Dim &block) const {
  return min(block * blockLength, steps - blockLength);
}

Dim SaturationRepair::slotOf(const Index &outer, const Dim &block) const {
  return linearize(outer, outerDepth) * blocks + block;
}

void SaturationRepair::survey(Weights weights) {
  Type type = space.code.getI64Type();
  space.loops(join(outerDepth, Dim(blocks)), {}, [&](Index outer) {
    Dim block = outer.pop_back_val(), first = block * blockLength;
    Lanes bits = Lanes::of(space.code, type, 0);
    // From the last step down, so that each one comes in at the lowest bit.
    Dim count = space.blockLength(steps, first, blockLength);
    space.loop(count, bits, [&](const Dim &i) {
      Index step = join(outer, space.pin(first + count - 1 - i, steps));
      Lanes isLarge = anyLane(haveLargeWeights(
          llvm::map_to_vector(llvm::seq(vectors), [&](int64_t vector) {
            return weights(step, vector);
          })));
      bits = bits + bits + castTo(isLarge, type);
    });
    largeWeights.store(
        slotOf(outer, block),
        bits << fromIndex(space.evaluate(first - startOf(block)), type));
  });
}

Lanes SaturationRepair::findRisks(const Index &outer, const Dim &block,
                                  const Rows &rows) {
  int64_t lanes = space.code.lanes;
  Lanes risks = largeWeights.load(slotOf(outer, block));
  space.code.when(risks != 0, risks, [&] {
    Lanes largeInputs = risks.literal(0);
    space.loop(llvm::divideCeilSigned(blockLength, lanes), largeInputs,
               [&](const Dim &vector) {
                 Dim first = min(vector * lanes, blockLength - lanes);
                 Lanes areLarge = haveLargeInputs(llvm::map_to_vector(
                     rows, [&](const MatMulOperands::RowReader &row) {
                       return row(startOf(block) + first + space.lane(), {});
                     }));
                 largeInputs =
                     largeInputs | (laneBits(areLarge) << fromIndex(
                                        space.evaluate(first), risks.type()));
               });
    risks = risks & largeInputs;
  });
  return risks;
}

Lanes SaturationRepair::isRare(function_ref<Rows(const Index &)> readRows) {
  Lanes count = Lanes::of(space.code, space.code.getI64Type(), 0);
  space.loops(outerDepth, count, [&](const Index &outer) {
    Rows rows = readRows(outer);
    space.loop(blocks, count, [&](const Dim &block) {
      count = count + findRisks(outer, block, rows).apply<math::CtPopOp>();
    });
  });
  return count <=
         product(outerDepth).getOffset() * steps / tuning::stepsPerRepair;
}

void SaturationRepair::repair(RegisterTile &tile, const Index &outer,
                              const Rows &rows, Weights weights) {
  int64_t lanes = space.code.lanes, width = vectors * lanes;
  // In registers, one of the sums would be spilled in the quick loop too.
  tile.store(sums, 0, width);
  space.loop(blocks, {}, [&](const Dim &block) {
    Lanes risks = findRisks(outer, block, rows);
    auto repairFirst = [&] {
      Dim step = startOf(block) +
                 space.name(toIndex(risks.apply<math::CountTrailingZerosOp>()),
                            blockLength);
      for (int64_t vector = 0; vector < vectors; ++vector) {
        Lanes right = weights(join(outer, step), vector);
        Dim offset = vector * lanes + space.lane();
        for (const MatMulOperands::RowReader &row : rows) {
          sums.store(offset, sums.load(offset) +
                                 lostToSaturation(splat(row(step, {})), right));
          offset += width;
        }
      }
      risks = risks & (risks - 1);
      // Otherwise LLVM could move the sums back into registers.
      space.code.keepOrder();
    };
    space.code.loopWhile(risks, [&] { return risks != 0; }, repairFirst);
  });
  tile.load(sums, 0, width);
}

} // namespace oc::codegen

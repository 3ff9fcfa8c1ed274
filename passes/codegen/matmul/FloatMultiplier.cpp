// Multiplies codes by rows of f32.
//
// A field is masked where it lies in its half of a word, and so is too large by
// a power of two. The row's element is smaller by as much, which is exact.

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/matmul/BlockMultiplier.h"
#include "passes/codegen/matmul/RegisterTile.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

namespace {
class FloatMultiplier : public BlockMultiplier {
public:
  FloatMultiplier(KernelEmitter &kernel, BlockMatMulOp op, const Dim &tiles)
      : BlockMultiplier(kernel, op, tiles), type(kernel.code.getF32Type()),
        fields(op.getFieldsPerWord()),
        prepared(kernel.allocateScratch(type, records * groupLength)),
        staged(kernel.allocateScratch(type, slabGroups * groupLength * vectors *
                                                lanes)) {}

private:
  static constexpr int64_t halfBits = 16;

  Lanes prepareGroup(const Elements &elements, const Dim &record) override;
  void addGroup(const Tile &tile, const Dim &group) override;
  void stageGroup(const Dim &panel, const Dim &group,
                  const Dim &position) override;
  void addStaged(const Tile &tile, const Slab &slab,
                 function_ref<void(Dim)> onGroup) override;

  int64_t shiftOf(int64_t field) const { return field * bits % halfBits; }
  Lanes takeField(Lanes word, int64_t field) const;
  Lanes readElement(const Tile &tile, const Dim &group, int64_t row,
                    const Dim &step) const {
    return prepared.load(recordOf(tile.number, group, row) * groupLength +
                         step);
  }
  Dim stagedOffset(const Dim &position, const Dim &step, int64_t vector) const {
    return ((position * groupLength + step) * vectors + vector) * lanes +
           space.lane();
  }

  Type type;
  int64_t fields;
  Buffer prepared, staged;
};
} // namespace

Lanes FloatMultiplier::takeField(Lanes word, int64_t field) const {
  if (field * bits >= halfBits)
    word = word >> halfBits;
  return castTo(word & (llvm::maxUIntN(bits) << shiftOf(field)), type);
}

Lanes FloatMultiplier::prepareGroup(const Elements &elements,
                                    const Dim &record) {
  constexpr int64_t exponentBias = 127, fractionBits = 23;
  Lanes sum;
  Dim step = space.lane();
  for (Lanes x : elements) {
    Lanes shift = fromIndex(space.evaluate(mod(step * bits, halfBits)),
                            kernel.code.getI32Type());
    prepared.store(record * groupLength + step,
                   x * floatFromBits((exponentBias - shift) << fractionBits));
    sum = sum ? sum + x : x;
    step += lanes;
  }
  return combineLanes(sum, std::plus());
}

void FloatMultiplier::addGroup(const Tile &tile, const Dim &group) {
  // With few sums, each is several, so that no addition waits for the last.
  int64_t count = tile.rows * vectors,
          chains = std::clamp<int64_t>(tuning::independentSums / count, 1, 4);
  SmallVector<Lanes> sums(chains * count,
                          splat(Lanes::of(kernel.code, type, 0)));
  space.unrolledLoop(
      groupWords, tile.rows <= 2 ? groupWords : 1, sums, [&](const Dim &word) {
        for (int64_t field : llvm::seq(fields)) {
          auto codes =
              llvm::map_to_vector(llvm::seq(vectors), [&](int64_t vector) {
                return takeField(readWord(tile.panel, group, word, vector),
                                 field);
              });
          Lanes *sum = &sums[field % chains * count];
          for (int64_t row : llvm::seq(tile.rows)) {
            Lanes x =
                splat(readElement(tile, group, row, word * fields + field));
            for (Lanes code : codes)
              *sum = multiplyAdd(x, code, *sum), ++sum;
          }
          kernel.code.keepOrder();
        }
      });
  for (int64_t row : llvm::seq(tile.rows)) {
    SmallVector<Lanes> offsets = findOffsets(tile, group, row);
    for (int64_t vector : llvm::seq(vectors)) {
      Lanes sum = offsets[vector];
      for (int64_t chain : llvm::seq(chains))
        sum = sum + sums[chain * count + row * vectors + vector];
      addToTotals(tile, row, vector, sum, readScale(tile.panel, group, vector));
    }
  }
}

void FloatMultiplier::stageGroup(const Dim &panel, const Dim &group,
                                 const Dim &position) {
  for (int64_t vector : llvm::seq(vectors)) {
    Lanes scale = readScale(panel, group, vector),
          zero = readZero(panel, group, vector);
    space.loop(groupWords, {}, [&](const Dim &word) {
      for (int64_t field : llvm::seq(fields)) {
        Lanes code = takeField(readWord(panel, group, word, vector), field);
        staged.store(stagedOffset(position, word * fields + field, vector),
                     (code - zero * (1 << shiftOf(field))) * scale);
      }
    });
  }
}

void FloatMultiplier::addStaged(const Tile &tile, const Slab &slab,
                                function_ref<void(Dim)> onGroup) {
  RegisterTile registers(space, {tile.rows, vectors}, type);
  space.loop(slab.count, registers.sums, [&](const Dim &position) {
    onGroup(position);
    registers.steps(groupLength, [&](const Dim &step) {
      registers.accumulate(
          [&](int64_t row) {
            return readElement(tile, slab.first + position, row, step);
          },
          [&](int64_t vector) {
            return Prepared{staged.load(stagedOffset(position, step, vector))};
          });
    });
  });
  for (int64_t number : llvm::seq(tile.rows * vectors))
    addToTotals(tile, number / vectors, number % vectors,
                registers.sums[number], 1);
}

std::unique_ptr<BlockMultiplier> createFloatMultiplier(KernelEmitter &kernel,
                                                       BlockMatMulOp op,
                                                       const Dim &tiles) {
  return std::make_unique<FloatMultiplier>(kernel, op, tiles);
}

} // namespace oc::codegen

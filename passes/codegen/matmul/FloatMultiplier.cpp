// Multiplies codes by rows of f32.
//
// A field becomes a float where it lies in its half of a word. With the
// exponent that makes its lowest bit 1, it is the code plus a power of two, and
// one exact subtraction takes off both that and the zero point.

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
  void prepareGroup(const Elements &elements, const Dim &record) override;
  void addGroup(const Tile &tile, const Dim &group) override;
  void stageGroup(const Dim &panel, const Dim &group,
                  const Dim &position) override;
  void addStaged(const Tile &tile, const Slab &slab,
                 function_ref<void(Dim)> onGroup) override;

  /// A vector of a field's codes, less their zero points.
  Lanes takeField(const Dim &panel, const Dim &group, const Dim &word,
                  int64_t field, int64_t vector);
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

Lanes FloatMultiplier::takeField(const Dim &panel, const Dim &group,
                                 const Dim &word, int64_t field,
                                 int64_t vector) {
  constexpr int64_t halfBits = 16, fractionBits = 23, exponentBias = 127;
  int64_t shift = field * bits % halfBits, power = fractionBits - shift;
  // Once all bits of the exponent are set, the field's mask also chooses that.
  Lanes half =
      (readWord(panel, group, word, vector) >> (field * bits - shift)) |
      (0xff << fractionBits);
  Lanes biased = floatFromBits(half & (llvm::maxUIntN(bits) << shift |
                                       (exponentBias + power) << fractionBits));
  Lanes zero = readZero(panel, group, vector);
  return Tensor(op.getZeros()).isFloat() ? biased - (1 << power) - zero
                                         : biased - (zero + (1 << power));
}

void FloatMultiplier::prepareGroup(const Elements &elements,
                                   const Dim &record) {
  for (int64_t vector : llvm::seq(std::ssize(elements)))
    prepared.store(record * groupLength + vector * lanes + space.lane(),
                   elements[vector]);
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
                return takeField(tile.panel, group, word, field, vector);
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
  for (int64_t number : llvm::seq(count)) {
    auto [row, vector] = std::div(number, vectors);
    Lanes sum = sums[number];
    for (int64_t chain : llvm::seq<int64_t>(1, chains))
      sum = sum + sums[chain * count + number];
    addToTotals(tile, row, vector, sum, readScale(tile.panel, group, vector));
  }
}

void FloatMultiplier::stageGroup(const Dim &panel, const Dim &group,
                                 const Dim &position) {
  for (int64_t vector : llvm::seq(vectors)) {
    Lanes scale = readScale(panel, group, vector);
    space.loop(groupWords, {}, [&](const Dim &word) {
      for (int64_t field : llvm::seq(fields))
        staged.store(stagedOffset(position, word * fields + field, vector),
                     takeField(panel, group, word, field, vector) * scale);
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

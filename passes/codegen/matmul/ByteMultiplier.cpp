// Multiplies codes by rows that are rounded to bytes, with a scale for each
// group.
//
// One shift and one mask take a plane from a word: a field from each of its
// bytes. A step multiplies a plane by a word of the row. Where the CPU's
// instruction cannot take all 8 bits of a code, they are two digits of 4. The
// zero point is taken off afterwards, times the sum of the group's elements.

#include "dialects/nn/Constants.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/matmul/BlockMultiplier.h"
#include "passes/codegen/matmul/ByteProducts.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;
using tuning::wordBytes;

namespace {
class ByteMultiplier : public BlockMultiplier {
public:
  ByteMultiplier(KernelEmitter &kernel, BlockMatMulOp op, const Dim &tiles)
      : BlockMultiplier(kernel, op, tiles), planes(8 / bits),
        steps(groupLength / wordBytes),
        digits(bits == 8 && kernel.code.target.byteDot.empty() ? 2 : 1),
        uniformZero(matchUniform(op.getZeros())),
        prepared(kernel.allocateScratch(kernel.code.getI8Type(),
                                        records * groupLength)),
        rowScales(kernel.allocateScratch(kernel.code.getF32Type(), records)),
        rowOffsets(kernel.allocateScratch(kernel.code.getF32Type(), records)),
        staged(kernel.allocateScratch(kernel.code.getI32Type(),
                                      slabGroups * digits * steps * vectors *
                                          lanes)) {}

private:
  /// A vector of the plane for a digit and a step.
  using PlaneReader = function_ref<Lanes(int64_t, int64_t, int64_t)>;

  void prepareGroup(const Elements &elements, const Dim &record) override;
  void addGroup(const Tile &tile, const Dim &group) override;
  void stageGroup(const Dim &panel, const Dim &group,
                  const Dim &position) override;
  void addStaged(const Tile &tile, const Slab &slab,
                 function_ref<void(Dim)> onGroup) override;

  Lanes takePlane(const Dim &panel, const Dim &group, int64_t digit,
                  int64_t step, int64_t vector);
  void multiply(const Tile &tile, const Dim &group, PlaneReader readPlane);
  Dim stagedOffset(const Dim &position, int64_t digit, int64_t step,
                   int64_t vector) const {
    return linearize({position, digit, step, vector, space.lane()},
                     {slabGroups, digits, steps, vectors, lanes});
  }

  int64_t planes, steps, digits;
  /// If set, `rowOffsets` are for that zero point, and otherwise for 1.
  std::optional<double> uniformZero;
  Buffer prepared, rowScales, rowOffsets, staged;
};
} // namespace

/// A vector whose lanes are those that `source` gives, counting through `all`.
static Lanes pickLanes(ArrayRef<Lanes> all,
                       function_ref<int64_t(int64_t)> source) {
  Lanes picked = all.front();
  int64_t lanes = picked.code().lanes;
  for (int64_t number : llvm::seq(std::ssize(all)))
    picked = shuffle(picked, all[number], [&](int64_t lane) {
      return source(lane) / lanes == number ? lanes + source(lane) % lanes
                                            : lane;
    });
  return picked;
}

void ByteMultiplier::prepareGroup(const Elements &elements, const Dim &record) {
  // The low bits of a sum with the first are the other term, rounded. The
  // second is the least peak by which 127 can be divided.
  constexpr double rounder = 0x1.8p23, leastPeak = 0x1p-119;
  Lanes peak = elements.front().literal(leastPeak);
  for (Lanes x : elements)
    peak = atLeast(peak, abs(x));
  peak = combineLanes(peak, atLeast);
  Lanes scale = peak * (1.0 / INT8_MAX), factor = splat(INT8_MAX / peak), sum;
  rowScales.store(record, scale);

  // An element that is not finite reaches the results through the sum.
  Elements codes;
  for (Lanes x : elements) {
    Lanes shifted = multiplyAdd(x, factor, rounder);
    codes.push_back(bitsOf(shifted));
    sum = sum ? sum + (shifted - rounder) : shifted - rounder;
  }
  for (int64_t first = 0; first < groupLength; first += lanes) {
    Lanes inPlanes = pickLanes(codes, [&](int64_t lane) {
      auto [step, byte] = std::div(first + lane, wordBytes);
      return (step / planes * wordBytes + byte) * planes + step % planes;
    });
    prepared.store(record * groupLength + first + space.lane(),
                   castTo(inPlanes, kernel.code.getI8Type()));
  }
  rowOffsets.store(record, combineLanes(sum, std::plus()) *
                               (scale * -uniformZero.value_or(1)));
}

Lanes ByteMultiplier::takePlane(const Dim &panel, const Dim &group,
                                int64_t digit, int64_t step, int64_t vector) {
  int64_t width = bits / digits, shift = (step % planes + digit) * width;
  return (readWord(panel, group, step / planes, vector) >> shift) &
         (llvm::maxUIntN(width) * 0x01010101);
}

void ByteMultiplier::multiply(const Tile &tile, const Dim &group,
                              PlaneReader readPlane) {
  for (int64_t digit : llvm::seq(digits)) {
    SmallVector<Lanes> sums(tile.rows * vectors);
    for (int64_t step : llvm::seq(steps)) {
      auto codes = llvm::map_to_vector(llvm::seq(vectors), [&](int64_t vector) {
        return readPlane(digit, step, vector);
      });
      Lanes *sum = sums.begin();
      for (int64_t row : llvm::seq(tile.rows)) {
        Lanes x = splat(
            prepared.loadWords(recordOf(tile.number, group, row) * groupLength +
                               step * wordBytes));
        for (Lanes code : codes)
          *sum = addCodeProducts(code, x, *sum), ++sum;
      }
      kernel.code.keepOrder();
    }
    for (int64_t row : llvm::seq(tile.rows)) {
      Dim record = recordOf(tile.number, group, row);
      Lanes rowScale = splat(rowScales.load(record)),
            offset = splat(rowOffsets.load(record));
      for (int64_t vector : llvm::seq(vectors)) {
        Lanes sum = castTo(finishCodeProducts(sums[row * vectors + vector]),
                           kernel.code.getF32Type());
        sum = digit == 0
                  ? multiplyAdd(sum, rowScale,
                                uniformZero ? offset
                                            : offset * readZero(tile.panel,
                                                                group, vector))
                  : sum * (rowScale * 16);
        addToTotals(tile, row, vector, sum,
                    readScale(tile.panel, group, vector));
      }
    }
  }
}

void ByteMultiplier::addGroup(const Tile &tile, const Dim &group) {
  multiply(
      tile, group,
      std::bind_front(&ByteMultiplier::takePlane, this, tile.panel, group));
}

void ByteMultiplier::stageGroup(const Dim &panel, const Dim &group,
                                const Dim &position) {
  for (int64_t vector : llvm::seq(vectors))
    for (int64_t step : llvm::seq(steps))
      for (int64_t digit : llvm::seq(digits))
        staged.store(stagedOffset(position, digit, step, vector),
                     takePlane(panel, group, digit, step, vector));
}

void ByteMultiplier::addStaged(const Tile &tile, const Slab &slab,
                               function_ref<void(Dim)> onGroup) {
  space.loop(slab.count, {}, [&](const Dim &position) {
    onGroup(position);
    multiply(tile, slab.first + position,
             [&](int64_t digit, int64_t step, int64_t vector) {
               return staged.load(stagedOffset(position, digit, step, vector));
             });
  });
}

std::unique_ptr<BlockMultiplier> createByteMultiplier(KernelEmitter &kernel,
                                                      BlockMatMulOp op,
                                                      const Dim &tiles) {
  return std::make_unique<ByteMultiplier>(kernel, op, tiles);
}

} // namespace oc::codegen

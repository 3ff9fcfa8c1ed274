#include "passes/codegen/forest/Sieve.h"

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/builder/LaneTables.h"
#include "passes/target/Tuning.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace oc::codegen {

using namespace nn;
using namespace nn::forest;

/// The bits of a leaf's number that change within a group of fences.
constexpr int64_t groupPlanes = llvm::CTLog2<fenceGroup>();

bool Sieve::permutesLeaves(PackedForestOp op, const FunctionBuilder &code) {
  Tensor values = op.getValues();
  return values.elementType().isF32() && values.size(1) == 1 &&
         op.getStarts().getType().getNumElements() == 0 &&
         op.getType().getDimSize(1) <= tuning::maxPermutedTargets &&
         code.lanes * tuning::wordBytes == code.target.vectorBytes &&
         int64_t(op.getLeaves()) <= code.target.permutedElements;
}

Sieve::Sieve(ForestBlock &block, const Dim &isUsed)
    : block(block), space(block.kernel.space), code(block.kernel.code),
      searches(block.kernel, block.op.getSearches()),
      cuts(block.kernel, block.op.getCuts()),
      parities(block.kernel, block.op.getParities()),
      splits(block.kernel, block.op.getSplits()),
      words(capacity(block.kernel.schedule) / wordBits),
      setCount(int64_t(block.op.getSets())),
      mostLeaves(int64_t(block.op.getLeaves())),
      planeCount(llvm::Log2_64_Ceil(mostLeaves)),
      fieldBits(planeCount <= 8 ? 8 : 16),
      word(code.getIntegerType(wordBits, /*isSigned=*/false)) {
  auto allocate = [&](Type element, int64_t count) {
    return block.kernel.allocateScratch(element, isUsed * count);
  };
  int64_t rows = words * wordBits;
  keys = allocate(Tensor(block.op.getCuts()).elementType(), rows * code.lanes);
  planes = allocate(word, (std::max(planeCount, groupPlanes) + 1) * words);
  numbers = allocate(code.getIntegerType(fieldBits, /*isSigned=*/false), rows);
  sets = allocate(word, setCount * words);
}

Lanes Sieve::uniformSet(int32_t bits) const {
  Lanes one = Lanes::of(code, word, bits);
  return words == 1 ? one : repeat(one, words);
}

void Sieve::forEachRow(function_ref<void(Dim, Dim)> body) {
  space.loop(space.pin(ceilDiv(block.count, words), wordBits + 1), {},
             [&](const Dim &bit) {
               space.unrolledLoop(words, std::min<int64_t>(words, 4), {},
                                  [&](const Dim &word) { body(bit, word); });
             });
}

void Sieve::fillBins() {
  int64_t lanes = code.lanes;
  space.loop(ceilDiv(Dim(searches.rows), lanes), {}, [&](const Dim &group) {
    Lanes features = searches.buffer.load(
        min(group * lanes + space.lane(), searches.rows - 1) * SearchFields +
        Feature);
    space.loop(ceilDiv(block.count, words) * words, {}, [&](const Dim &row) {
      keys.store(
          row * lanes + space.lane(),
          keyOf(block.readFeatures(min(row, block.count - 1), features, {})));
    });
    space.loop(
        min(searches.rows - group * lanes, lanes), {},
        [&](const Dim &lane) { fillBinsOf(group * lanes + lane, lane); });
  });
}

/// How many of the elements of `run` are below the scalar `key`.
static Lanes countBelow(Lanes run, Lanes key) {
  return toIndex(laneBits(run < repeat(key, fanOut)).apply<math::CtPopOp>());
}

void Sieve::fillBinsOf(const Dim &search, const Dim &lane) {
  Dim first = searches.at(search, FirstSet, setCount),
      bins = searches.at(search, Bins, setCount),
      firstCut = searches.at(search, FirstCut, cuts.rows),
      firstBin = searches.at(search, FirstBin, INT32_MAX),
      levels = searches.at(search, Levels, wordBits);
  space.loop(bins, {},
             [&](const Dim &bin) { store(first + bin, uniformSet(0)); });

  // Consecutive rows change different words, and so never wait for each other.
  Lanes top = cuts.buffer.loadRun(firstCut, fanOut);
  auto fill = [&](const Dim &lowerLevels) {
    forEachRow([&](const Dim &bit, const Dim &place) {
      Lanes key = keys.load((bit * words + place) * code.lanes + lane),
            node = countBelow(top, key) + 1;
      space.loop(lowerLevels, node, [&](const Dim &) {
        Dim run = firstCut + space.name(node, cuts.rows) * fanOut;
        node = node * fanOut + 1 +
               countBelow(cuts.buffer.loadRun(run, fanOut), key);
      });
      Dim offset =
          (first - firstBin + space.name(node, INT32_MAX)) * words + place;
      Lanes one = Lanes::of(code, word, 1);
      sets.store(offset, sets.load(offset) |
                             one << fromIndex(space.evaluate(bit), word));
    });
  };
  // Boosting rarely has more than 255 cuts, and so two levels.
  space.when(isEqual(levels, 2), {}, [&] { fill(1); });
  space.when(1 - isEqual(levels, 2), {}, [&] { fill(levels - 1); });

  Lanes above = uniformSet(0);
  space.loop(bins - 1, above, [&](const Dim &i) {
    Dim set = first + bins - 1 - i;
    above = above | load(set);
    store(set, above);
  });
}

void Sieve::fillParities() {
  if (parities.rows == 0)
    return;
  SmallVector<Lanes, 2> state{uniformSet(0),
                              space.evaluate(parities.at(0, 0, setCount))};
  Lanes &odd = state[0], &next = state[1];
  space.loop(parities.rows - 1, state, [&](const Dim &i) {
    Lanes element = toIndex(parities.buffer.load(i + 1));
    odd = odd ^ load(space.name(element >> 1, setCount));
    store(space.name(next, setCount), odd);
    next = next + (element & 1);
  });
}

void Sieve::drawFences(const Dim &tree, const Dim &leaves) {
  for (int64_t spare = 0; spare < fenceGroup; ++spare)
    store(leaves + (AllRows + spare), uniformSet(0));
  Dim first = block.trees.at(tree, FirstSplit, splits.rows + 1);
  space.loop(leaves - 1, {}, [&](const Dim &i) {
    auto named = [&](SplitField field) {
      return splits.at(first + i, field, setCount);
    };
    Lanes goRight = load(named(OneSet)) ^ load(named(OtherSet)),
          lower = load(named(LowerFence)), upper = load(named(UpperFence));
    // The upper fence is a subset of the lower one.
    store(named(NewFence), (goRight & lower) | upper);
  });
}

/// From one leaf to the next, a Gray code changes only the bit that is the
/// lowest one set in the later leaf's number. So each fence counts in one
/// plane.
void Sieve::countFences(const Dim &leaves) {
  for (int64_t plane = groupPlanes; plane < planeCount; ++plane)
    planes.storeRun(plane * words, uniformSet(0));
  SmallVector<Lanes> low(groupPlanes, uniformSet(0));
  Dim groups =
      mostLeaves <= fenceGroup + 1 ? 1 : ceilDiv(leaves - 1, fenceGroup);
  space.loop(groups, low, [&](const Dim &group) {
    auto fence = [&](int64_t j) {
      return load(group * fenceGroup + (AllRows + j));
    };
    for (int64_t j = 1; j < fenceGroup; ++j)
      low[llvm::countr_zero(uint64_t(j))] =
          low[llvm::countr_zero(uint64_t(j))] ^ fence(j);
    if (planeCount <= groupPlanes)
      return;
    Lanes zeros = space.evaluate(group + 1).apply<math::CountTrailingZerosOp>();
    Dim offset = (space.name(zeros, wordBits) + groupPlanes) * words;
    planes.storeRun(offset, planes.loadRun(offset, words) ^ fence(fenceGroup));
  });
  for (auto [plane, rows] : llvm::enumerate(low))
    planes.storeRun(int64_t(plane) * words, rows);
}

SmallVector<Lanes> Sieve::decodeLeaves(int64_t vector) {
  Lanes higher = splat(Lanes::of(code, word, 0));
  SmallVector<Lanes> bits(fieldBits, higher);
  for (int64_t plane = planeCount - 1; plane >= 0; --plane)
    bits[plane] = higher =
        higher ^
        planes.load(plane * words + vector * code.lanes + space.lane());

  // Each round swaps one bit of the plane's number with that of the bit's.
  for (int64_t step = fieldBits / 2; step > 0; step /= 2) {
    // Runs of `step` ones and zeros, with ones lowest.
    int64_t lower = UINT32_MAX / ((int64_t(1) << step) + 1);
    for (int64_t plane = 0; plane < fieldBits; ++plane) {
      if (plane & step)
        continue;
      Lanes a = bits[plane], b = bits[plane + step];
      bits[plane] = (a & lower) | ((b << step) & ~lower);
      bits[plane + step] = ((a >> step) & lower) | (b & ~lower);
    }
  }
  return bits;
}

void Sieve::permuteLeaves(const Dim &firstLeaf, const Dim &start) {
  SmallVector<Lanes> table;
  for (int64_t i = 0; i < int64_t(1) << planeCount; i += code.lanes)
    table.push_back(block.values.load(firstLeaf + i + space.lane()));
  for (int64_t vector = 0; vector < words / code.lanes; ++vector)
    for (auto [i, fields] : llvm::enumerate(decodeLeaves(vector)))
      for (int64_t shift = 0; shift < wordBits; shift += fieldBits)
        block.add((shift + int64_t(i)) * words + vector * code.lanes +
                      space.lane(),
                  start, permute(table, fields >> shift));
}

void Sieve::loadLeaves(const Dim &firstLeaf, const Dim &start) {
  int64_t perWord = wordBits / fieldBits;
  auto asFields = VectorType::get(code.lanes * perWord,
                                  code.getIntegerType(unsigned(fieldBits)));
  for (int64_t vector = 0; vector < words / code.lanes; ++vector)
    for (auto [i, fields] : llvm::enumerate(decodeLeaves(vector))) {
      Value all = vector::BroadcastOp::create(
          code, code.vectorOf(fields.type()), fields.value());
      numbers.storeRun(
          (int64_t(i) * words + vector * code.lanes) * perWord,
          fields.with(vector::BitCastOp::create(code, asFields, all)));
    }
  forEachRow([&](const Dim &bit, const Dim &place) {
    Lanes number =
        numbers.load((mod(bit, fieldBits) * words + place) * perWord +
                     floorDiv(bit, fieldBits));
    block.addLeaf(bit * words + place,
                  firstLeaf + space.name(toIndex(number), mostLeaves), start);
  });
}

void Sieve::emit() {
  store(Dim(NoRows), uniformSet(0));
  store(Dim(AllRows), uniformSet(-1));
  fillBins();
  fillParities();
  space.loop(block.trees.rows, {}, [&](const Dim &tree) {
    Dim leaves = block.trees.at(tree, LeafCount, mostLeaves + 1),
        firstLeaf = block.trees.at(tree, FirstLeaf, block.leafCount),
        start = block.startOf(tree);
    drawFences(tree, leaves);
    countFences(leaves);
    if (permutesLeaves(block.op, code))
      permuteLeaves(firstLeaf, start);
    else
      loadLeaves(firstLeaf, start);
  });
}

} // namespace oc::codegen

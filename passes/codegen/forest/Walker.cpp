#include "passes/codegen/forest/Walker.h"

#include "passes/codegen/builder/Conversions.h"
#include "passes/schedule/AccessAnalysis.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;
using namespace nn::forest;

Walker::Walker(ForestBlock &block)
    : block(block), space(block.kernel.space), code(block.kernel.code),
      columns(block.kernel, block.op.getColumns()),
      steps(block.kernel, block.op.getSteps()),
      categories(int64_t(block.op.getCategories())), pitch(columns.rows + 1),
      together(block.kernel.schedule.getRows()),
      word(code.getIntegerType(
          block.op.getSteps().getType().getElementTypeBitWidth(),
          /*isSigned=*/false)),
      keys(block.kernel.allocateScratch(
          word,
          min(block.kernel.domain().size(0), block.kernel.schedule.getBlock()) *
                  pitch +
              code.lanes)) {}

Lanes Walker::categoryOf(Lanes x, Lanes form) {
  Lanes limit = (form.literal(1) << form) - int64_t(FirstInteger),
        integer = castTo(x, code.getI32Type()),
        isOne = (integer >= 0) & (integer < limit) &
                (keyOf(castTo(integer, x.type())) == keyOf(x));
  return castTo(select(isOne, integer + int64_t(FirstInteger),
                       select(isNan(x), form.literal(int64_t(MissingValue)),
                              int64_t(OtherValue))),
                word);
}

void Walker::storeKeys(const Dim &row, const Dim &source) {
  auto store = [&](int64_t first, int64_t end,
                   function_ref<Lanes(Lanes, Lanes)> convert) {
    space.vectorLoop(end - first, {}, [&](const Dim &i, Mask mask) {
      Lanes column = columns.buffer.load(first + i, mask);
      keys.store(row * pitch + first + i,
                 convert(block.readFeatures(source, column >> formBits, mask),
                         column & llvm::maxUIntN(formBits)));
    });
  };
  store(0, categories,
        [&](Lanes x, Lanes form) { return categoryOf(x, form); });
  store(categories, columns.rows, [&](Lanes x, Lanes form) {
    Lanes shifted =
        castTo(keyOf(x), word) ^ llvm::minIntN(word.getIntOrFloatBitWidth());
    return select(isNan(x) & (form == int64_t(MissingIsLow)), 0, shifted);
  });
  keys.store(row * pitch + columns.rows, Lanes::of(code, word, 0));
}

/// It masks rather than selects, which might become a branch.
Lanes Walker::isInSet(Lanes column, Lanes key, Lanes bound) {
  int64_t bits = word.getIntOrFloatBitWidth();
  Lanes isCategory = (column - categories) >> (bits - 1),
        place = (bound + (key >> llvm::Log2_64(bits))) & (-isCategory >> 1),
        set = steps.buffer.load(
            space.name(toIndex(place), steps.rows * StepFields));
  return isCategory & (set >> (key & (bits - 1)));
}

void Walker::walk(ArrayRef<Walk> walks, const Dim &first) {
  auto read = [&](Lanes step, StepField field) {
    return castTo(
        steps.buffer.load(space.name(step, steps.rows) * StepFields + field),
        word);
  };
  int64_t half = word.getIntOrFloatBitWidth() / 2;
  SmallVector<Lanes> state;
  for (const Walk &walk : walks)
    state.push_back(
        space.evaluate(block.trees.at(walk.tree, RootStep, steps.rows)));
  // The union of the distances just gone, which is 0 once all are at leaves.
  Lanes &moved = state.emplace_back(space.evaluate(1));
  code.loopWhile(
      state, [&] { return moved != 0; },
      [&] {
        moved = space.evaluate(0);
        for (auto [walk, step] : llvm::zip(walks, state)) {
          Lanes link = read(step, StepLink), distance = toIndex(link >> half);
          Lanes column = link & llvm::maxUIntN(half),
                bound = read(step, StepBound),
                key = keys.load(walk.row * pitch +
                                space.name(toIndex(column), pitch));
          step = step + distance + toIndex(key > bound);
          if (categories > 0)
            step = step + toIndex(isInSet(column, key, bound));
          moved = moved | distance;
        }
      });
  for (auto [walk, step] : llvm::zip(walks, state))
    block.addLeaf(first + walk.row,
                  space.name(toIndex(read(step, StepBound)), block.leafCount),
                  block.startOf(walk.tree));
}

void Walker::prefetch(const Dim &tree, const Dim &share, const Dim &shares) {
  auto fetch = [&](const Buffer &table, Type element, const Dim &first,
                   const Dim &count) {
    int64_t line = tuning::cacheLineBytes / byteWidth(element);
    // A tree that is larger than its walks is mostly not visited.
    Dim lines = space.pin(min(floorDiv(count, line * shares) + 1, 2 * together),
                          2 * together + 1);
    space.loop(lines, {}, [&](const Dim &i) {
      table.prefetch(first + (share * lines + i) * line);
    });
  };
  Dim leaves = block.trees.at(tree, LeafCount, block.leafCount + 1);
  fetch(steps.buffer, word,
        block.trees.at(tree, RootStep, steps.rows) * StepFields,
        2 * leaves * StepFields);
  Tensor values = block.op.getValues();
  fetch(block.values, values.elementType(),
        block.trees.at(tree, FirstLeaf, block.leafCount) * values.size(1),
        leaves * values.size(1));
}

void Walker::walkRows(const Dim &first, const Dim &count) {
  space.loop(count, {}, [&](const Dim &row) { storeKeys(row, first + row); });
  auto walkAll = [&](int64_t number, function_ref<Walk(int64_t)> nth) {
    if (number > 0)
      walk(llvm::map_to_vector(llvm::seq(number), nth), first);
  };
  int64_t trees = block.trees.rows;
  Dim groups = floorDiv(count, together);
  space.when(isLess(0, groups), {}, [&] {
    space.loops({trees, groups}, {}, [&](Index at) {
      if (outgrowsCache(block.op.getSteps(), code.target))
        prefetch(space.pin(min(at[0] + 1, trees - 1), trees), at[1], groups);
      walkAll(together,
              [&](int64_t i) { return Walk{at[1] * together + i, at[0]}; });
    });
  });

  // A group of trees stays in the cache for all the rows that are left.
  Dim left = count - groups * together;
  auto walkTrees = [&](const Dim &tree, int64_t number) {
    space.loop(left, {}, [&](const Dim &row) {
      walkAll(number, [&](int64_t i) {
        return Walk{groups * together + row, tree + i};
      });
    });
  };
  space.when(isLess(0, left), {}, [&] {
    space.loop(trees / together, {}, [&](const Dim &group) {
      walkTrees(group * together, together);
    });
    walkTrees(trees / together * together, trees % together);
  });
}

void Walker::emit() {
  int64_t most = block.kernel.schedule.getBlock();
  if (block.count.bounds().high <= most)
    return walkRows(0, block.count);
  space.loop(ceilDiv(block.count, most), {}, [&](const Dim &part) {
    walkRows(part * most,
             space.pin(min(block.count - part * most, most), most + 1));
  });
}

} // namespace oc::codegen

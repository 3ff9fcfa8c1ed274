// Gives each kernel the emitter and the sizes that should run fastest on a CPU.
//
// Requires: ops are grouped into kernels.
// Ensures:  every kernel has a schedule that can be emitted for that CPU.
// Skips:    a kernel that has one already, which is only checked.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "dialects/nn/Window.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"
#include "passes/forest/ForestCost.h"
#include "passes/schedule/AccessAnalysis.h"
#include "passes/schedule/BlockForm.h"
#include "passes/schedule/MatMulForm.h"
#include "passes/schedule/RowLayout.h"
#include "passes/schedule/Schedules.h"
#include "passes/target/Tuning.h"
#include "passes/target/TypicalSizes.h"

#include <ranges>

#define DEBUG_TYPE "nn-choose-schedules"
ALWAYS_ENABLED_STATISTIC(chosenSchedules, "Schedules that were chosen");
ALWAYS_ENABLED_STATISTIC(keptSchedules, "Schedules that were given");
#undef DEBUG_TYPE

namespace oc {

#define GEN_PASS_DEF_CHOOSESCHEDULES
#include "passes/Passes.h.inc"

using namespace nn;
using namespace codegen;

namespace {

/// The sizes of a `ScheduleAttr`.
struct Sizes {
  int64_t rows, vectors, depth, block, grain;
};

class Chooser {
public:
  Chooser(KernelOp kernel, const Cpu &target, bool plain);
  ScheduleAttr choose();
  ScheduleAttr chooseExact();

private:
  SmallVector<Emitter, 3> rankEmitters();
  bool runsAlongPixels();
  bool hasShortUnevenRows();
  int64_t crowdedRunLength();
  bool gainsBySkipping(const MatMulForm &form);
  /// `size` if it is known and not 0, else `typical`.
  int64_t knownOr(const Dim &size, int64_t typical) const {
    return std::max<int64_t>(
        withTypicalSizes(domain, size).asConstant().value_or(typical), 1);
  }
  Sizes chooseSizes(Emitter emitter);
  Sizes chooseTile(const Dim &rows, const Dim &columns, bool inWords = false);
  Sizes sizeLoops();
  Sizes sizeTiles();
  Sizes sizeSparse();
  Sizes sizeBlocks();
  Sizes sizeNarrow();
  Sizes sizeStencil();
  Sizes sizeWinograd();
  Sizes sizeForest();

  KernelOp kernel;
  AnchorOpInterface anchor;
  Tensor domain;
  const Cpu &target;
  bool plain;
  int64_t lanes;
};

} // namespace

static int64_t lanesFor(Tensor x, const Cpu &target) {
  return target.vectorBytes /
         std::max(byteWidth(x.elementType()), tuning::wordBytes);
}

Chooser::Chooser(KernelOp kernel, const Cpu &target, bool plain)
    : kernel(kernel), anchor(kernel.getAnchor()), domain(kernel.getDomain()),
      target(target), plain(plain),
      lanes(plain ? 1 : lanesFor(domain, target)) {}

/// True for a window whose results have too few channels to fill vectors, and
/// whose taps need no tests along a row.
bool Chooser::runsAlongPixels() {
  if (auto pool = dyn_cast<PoolOp>(*anchor))
    return domain.size(-1).bounds().high <= tuning::maxPictureChannels &&
           !llvm::is_contained(Window(pool).paddedAxes,
                               pool.getWindow().size() - 1);
  auto conv = dyn_cast<ConvOp>(*anchor);
  return conv && !Window(conv).isPadded() &&
         Tensor(conv.getInput()).size(-1).bounds().high <=
             tuning::maxPictureChannels &&
         domain.size(-1).bounds().high <= int64_t(conv.getGroups());
}

/// Leaving out zeros needs enough sums in one row to keep the multipliers busy,
/// a slab that fits the L1 cache, and rows enough to hide fetching it.
bool Chooser::gainsBySkipping(const MatMulForm &form) {
  if (!form.isSparse || !target.skipsZeros || !form.packed ||
      !isContiguousAlong(form.left, form.left.rank() - 1) ||
      form.columns.getOffset() < tuning::minSparseVectors * lanes)
    return false;
  if (outgrowsCache(form.right, target) &&
      estimate(domain, form.rows, 1) < tuning::minSparseRows)
    return false;
  int64_t wanted = sizeSparse().depth;
  Shape pass = form.splitDepth(wanted).depth;
  return 2 * pass.back().getOffset() >= wanted &&
         2 * product(pass).getOffset() <= 3 * wanted;
}

/// The best comes first.
SmallVector<Emitter, 3> Chooser::rankEmitters() {
  if (!anchor)
    return {Emitter::Transposition, Emitter::Loops};
  // Vectors then run across the rows, and need not be reduced themselves.
  if (isa<ReduceOp>(anchor) && anchor.getTerms().bounds().high <= lanes)
    return {Emitter::Loops};
  if (runsAlongPixels())
    return {Emitter::Loops};
  SmallVector<Emitter> possible = anchor.getEmitters();
  if (plain || !isa<MatMulOp, ConvOp>(anchor))
    return {plain ? possible.front() : possible.back(), possible.front()};

  MatMulForm form(anchor, target, lanes);
  if (isa<MatMulOp>(anchor) && !form.inWords &&
      (form.depth.back() == 1 ||
       max(form.columns, form.depth.back()).bounds().high <=
           tuning::maxPictureChannels))
    return {Emitter::Loops};
  // Then the channels that a vector of features reads are close together.
  if (std::optional<int64_t> features = form.columns.asConstant();
      isa<ConvOp>(anchor) && form.batches != 1 && features > 0 &&
      features < lanes && lanes % *features == 0)
    return {Emitter::Stencil, Emitter::Loops};
  if ((form.columns == 1 || (form.packed && form.packed.getWidth() == 1)) &&
      form.depth.back().bounds().high >= lanes)
    return {Emitter::Narrow, Emitter::Tiles, Emitter::Loops};
  if (gainsBySkipping(form))
    return {Emitter::Sparse, Emitter::Tiles, Emitter::Loops};
  return {Emitter::Tiles, Emitter::Loops};
}

/// Gathering a few lanes of a vector costs more than loading them one by one.
bool Chooser::hasShortUnevenRows() {
  int64_t axis = findRowLayout(kernel, lanes).firstAxis;
  return product(ArrayRef(domain.shape()).drop_front(axis)).bounds().high <=
             std::max<int64_t>(lanes / 4, 1) &&
         !isEvenAlong(domain, axis, domain.rank(), 1);
}

/// The register tile that covers a result of this size with the least waste.
Sizes Chooser::chooseTile(const Dim &rows, const Dim &columns, bool inWords) {
  // Without an instruction for them, words are taken apart in registers.
  int64_t accumulators = inWords && !target.multipliesWords(domain.isFloat())
                             ? target.accumulators * 2 / 3
                             : target.accumulators;
  int64_t best = target.tileVectors;
  if (std::optional<int64_t> needed =
          ceilDiv(withTypicalSizes(domain, columns), lanes).asConstant()) {
    // A vector that is not needed costs as much as one that is, and each block
    // of columns loads the left operand again.
    auto cost = [&](int64_t vectors) {
      return llvm::divideCeilSigned(*needed, vectors) * (4 * vectors + 1);
    };
    for (int64_t vectors = best - 1; vectors > 0; --vectors)
      if (cost(vectors) < cost(best))
        best = vectors;
    // Three vectors and the factor that they share just fit the registers too.
    if (!inWords && accumulators == 12 && *needed % 6 == 3)
      best = 3;
  }
  int64_t most = std::min(accumulators / best, tuning::maxTileRows);
  return {.rows = std::clamp<int64_t>(rows.bounds().high, 1, most),
          .vectors = best};
}

Sizes Chooser::sizeLoops() {
  int64_t terms = anchor ? knownOr(anchor.getTerms(), tuning::sumRunLength) : 1;
  int64_t elements = std::max<int64_t>(tuning::taskElements / terms, 1);
  return {.grain = llvm::divideCeilSigned(elements, tuning::panelWidth) *
                   tuning::panelWidth};
}

Sizes Chooser::sizeTiles() {
  MatMulForm form(anchor, target, lanes);
  Sizes sizes = chooseTile(form.rows, form.columns, form.inWords);
  int64_t bytes =
      form.inWords ? tuning::wordBytes : byteWidth(form.right.elementType());
  int64_t staged = form.countStagedParts(sizes.rows);
  int64_t stepBytes = sizes.vectors * lanes *
                      (staged ? staged * byteWidth(form.sumType) : bytes);
  // Each pass finds its rows again, so for a window it should be longer.
  int64_t slab = (form.hasEvenRows ? 1 : 2) * target.slabBytes / stepBytes;
  if (form.rows.bounds().high > sizes.rows && form.splitDepth(slab).count != 1)
    sizes.depth = slab;

  int64_t steps = knownOr(product(form.depth), tuning::typicalDepth);
  sizes.grain =
      sizes.depth && staged && !form.inWords ? tuning::tilesPerStagedSlab
      : sizes.depth || staged
          ? tuning::tilesPerSlab * target.slabBytes / tuning::nearBytes
          : std::min(llvm::divideCeilSigned(tuning::runSteps, steps),
                     tuning::tilesPerSlab);
  // The taps of a window mostly read the same rows again.
  int64_t rowBytes = knownOr(form.depth.back(), tuning::typicalDepth) * bytes;
  // Weights that do not stay in the cache are read again for each block.
  int64_t tiles = std::max(target.residentBytes / (sizes.rows * rowBytes),
                           3 * tuning::tilesPerSlab);
  sizes.block = llvm::divideCeilSigned(tiles, sizes.grain) * sizes.grain;
  return sizes;
}

Sizes Chooser::sizeSparse() {
  MatMulForm form(anchor, target, lanes);
  int64_t needed = llvm::divideCeilSigned(form.columns.getOffset(), lanes);
  // Each block of columns finds the zeros again, and wide ones are shallow.
  int64_t vectors = std::ranges::min(
      std::views::iota(int64_t(1), tuning::maxSparseVectors + 1), {},
      [&](int64_t count) {
        return llvm::divideCeilSigned(needed, count) *
               (4 * count + 1 + std::abs(count - tuning::bestSparseVectors));
      });
  int64_t rowBytes =
      knownOr(form.depth.back(), tuning::typicalDepth) * tuning::wordBytes;
  int64_t grain = tuning::rowsPerSparseSlab;
  return {.vectors = vectors,
          .depth =
              std::min(tuning::sparseSlabBytes / (vectors * target.vectorBytes),
                       tuning::maxSparseSteps),
          .block =
              llvm::divideCeilSigned(target.residentBytes, rowBytes * grain) *
              grain,
          .grain = grain};
}

/// A tile is one panel wide.
Sizes Chooser::sizeBlocks() {
  auto op = cast<BlockMatMulOp>(anchor.getOperation());
  constexpr int64_t width = BlockMatMulOp::panelWidth;
  int64_t rows = std::clamp<int64_t>(target.accumulators * lanes / width, 1,
                                     tuning::maxTileRows),
          bytes = multipliesBytes(op, target, lanes) ? 1 : tuning::wordBytes,
          blockRows = std::clamp(
              target.residentBytes / (op.getTerms().getOffset() * bytes),
              tuning::minStagedRows, 2 * tuning::minStagedRows);
  // Zero points are a third stream in each panel, after the codes and scales.
  int64_t panels =
      tuning::maxTaskPanels / (matchUniform(op.getZeros()) ? 1 : 2);
  return {.rows = rows,
          .depth = tuning::nearBytes / (width * bytes),
          .block = llvm::divideCeilSigned(blockRows, rows),
          .grain = std::clamp<int64_t>(op.getCodes().getType().getDimSize(0) /
                                           tuning::minStreamTasks,
                                       2, panels)};
}

Sizes Chooser::sizeNarrow() {
  MatMulForm form(anchor, target, lanes);
  int64_t rows = std::min(target.accumulators / knownOr(form.columns, 1),
                          form.rows.bounds().high);
  return {.rows = std::clamp<int64_t>(rows, 1, tuning::maxDotRows),
          .grain = tuning::dotTilesPerTask};
}

/// The length of a run over single channels of pixels that lie so far apart
/// that they all fall into the same few sets of the L1 cache, or else 0. A
/// small window's run fits those sets. A large one's cannot, and is as long as
/// its sums and columns fit the registers.
int64_t Chooser::crowdedRunLength() {
  Tensor input = anchor->getOperand(0);
  auto conv = dyn_cast<ConvOp>(*anchor);
  if ((conv && Tensor(conv.getFilter()).size(-2) != 1) ||
      mod(input.size(-1) * byteWidth(input.elementType()),
          tuning::crowdedPitchBytes) != 0)
    return 0;
  Window window = conv ? Window(conv) : Window(cast<PoolOp>(*anchor));
  if (window.taps.back().bounds().high <= tuning::crowdedRunLength)
    return tuning::crowdedRunLength;
  return window.strides.back() == 1 ? target.accumulators * 7 / 12 : 0;
}

/// The runs of a row are about equal.
Sizes Chooser::sizeStencil() {
  int64_t length = std::min(target.accumulators / 2, tuning::maxRunLength);
  int64_t band = domain.rank() > 3 ? tuning::stencilRows : 1;
  if (int64_t crowded = crowdedRunLength()) {
    length = crowded;
    band = 1;
  }
  int64_t pixels = knownOr(domain.size(-2), length);
  auto evenPart = [](int64_t whole, int64_t most) {
    return llvm::divideCeilSigned(whole, llvm::divideCeilSigned(whole, most));
  };
  return {.rows = evenPart(pixels, length),
          .block = evenPart(knownOr(domain.size(-3), band), band),
          .grain = tuning::taskElements};
}

Sizes Chooser::sizeWinograd() {
  auto op = cast<WinogradOp>(anchor.getOperation());
  Dim tiles = domain.size(0) * ceilDiv(domain.size(1), op.getTile()) *
              ceilDiv(domain.size(2), op.getTile());
  Sizes sizes = chooseTile(tiles, domain.size(3));
  bool streams = outgrowsCache(op.getFilter(), target);
  sizes.block =
      llvm::divideCeilSigned(streams ? tuning::streamingWinogradBlockTiles
                                     : tuning::winogradBlockTiles,
                             sizes.rows);
  if (streams &&
      mod(Tensor(op.getInput()).size(3), tuning::winogradSlabChannels) == 0)
    sizes.depth = tuning::winogradSlabChannels;
  return sizes;
}

/// The lanes are the words of a set, whatever the values are.
Sizes Chooser::sizeForest() {
  auto op = cast<PackedForestOp>(anchor.getOperation());
  if (plain)
    return {.rows = 1, .vectors = 1, .block = tuning::leastWalkedRows};
  lanes = target.vectorBytes / tuning::wordBytes;
  int64_t keyBytes = (op.getColumns().getType().getDimSize(0) + 1) *
                     byteWidth(op.getSteps().getType().getElementType()),
          groups = std::clamp<int64_t>(
              target.residentBytes / (keyBytes * tuning::walksTogether), 1,
              tuning::mostWalkedRows / tuning::walksTogether);
  return {.rows = tuning::walksTogether,
          .vectors = tuning::sievedRows / (8 * target.vectorBytes),
          .depth = op.getSets() ? ForestCost(op).leastSievedRows() : 0,
          .block = groups * tuning::walksTogether};
}

Sizes Chooser::chooseSizes(Emitter emitter) {
  switch (emitter) {
  case Emitter::Loops:
    return sizeLoops();
  case Emitter::Transposition:
    return {.block = tuning::transposedBlock};
  case Emitter::Rows: // Each element is visited about four times.
    return {.grain = tuning::taskElements / 4};
  case Emitter::Tiles:
    return sizeTiles();
  case Emitter::Sparse:
    return sizeSparse();
  case Emitter::Blocks:
    return sizeBlocks();
  case Emitter::Narrow:
    return sizeNarrow();
  case Emitter::Stencil:
    return sizeStencil();
  case Emitter::Winograd:
    return sizeWinograd();
  case Emitter::Attention: // A head is rarely many vectors wide.
    return chooseTile(Tensor(anchor->getOperand(0)).size(-2), 2 * lanes);
  case Emitter::Scan:
    return {.grain = tuning::scanColumns};
  case Emitter::Scatter:
    return {.grain = tuning::taskElements};
  case Emitter::Append:
    return {.grain = tuning::streamedElements};
  case Emitter::Forest:
    return sizeForest();
  case Emitter::NonZero: // Its vectors are of bytes.
    lanes = plain ? 1 : tuning::panelWidth;
    break;
  case Emitter::Sort: // Its vectors are of keys.
    lanes = plain ? 1 : lanesFor(anchor->getOperand(0), target);
    break;
  case Emitter::Suppress:
    break;
  }
  return {};
}

ScheduleAttr Chooser::choose() {
  SmallVector<Emitter, 3> ranked = rankEmitters();
  Emitter emitter = ranked.back();
  for (Emitter better : llvm::drop_end(ranked)) {
    StringRef obstacle = findObstacle(kernel, better, lanes, target);
    if (obstacle.empty()) {
      emitter = better;
      break;
    }
    if (anchor)
      remark(kernel, "it cannot have the emitter '" + stringifyEmitter(better) +
                         "': " + obstacle);
  }
  if (emitter == Emitter::Loops && hasShortUnevenRows())
    lanes = 1;
  // One sum for each vector would wait for its own additions.
  else if (emitter == Emitter::Loops && !plain && anchor &&
           isa<ConvOp>(anchor) && runsAlongPixels())
    lanes = std::min(2 * lanes, tuning::panelWidth);
  Sizes sizes = chooseSizes(emitter);
  return ScheduleAttr::get(kernel.getContext(), emitter, lanes, sizes.rows,
                           sizes.vectors, sizes.depth, sizes.block,
                           sizes.grain);
}

/// Vectors change no bit where each lane computes an element by itself.
ScheduleAttr Chooser::chooseExact() {
  if (domain.numElements().bounds().high >= tuning::minVectorizedConstant &&
      (!anchor || anchor.getEmitters().front() == Emitter::Loops))
    lanes = lanesFor(domain, target);
  return choose();
}

namespace {
struct ChooseSchedules : impl::ChooseSchedulesBase<ChooseSchedules> {
  using Base::Base;

  void runOnModel(Block &body) override {
    const Cpu *target = findCpu(getOperation(), cpu);
    if (!target)
      return signalPassFailure();
    for (Operation *op : allOps(body)) {
      auto kernel = dyn_cast<KernelOp>(op);
      if (!kernel || kernel.getFunction())
        continue;
      tally(kernel.getSchedule() ? keptSchedules : chosenSchedules, kernel);
      if (!kernel.getSchedule()) {
        Chooser chooser(kernel, *target, plain || exact);
        kernel.setScheduleAttr(exact ? chooser.chooseExact()
                                     : chooser.choose());
      }
      if (failed(checkSchedule(kernel, *target)))
        return signalPassFailure();
    }
  }
};
} // namespace

} // namespace oc

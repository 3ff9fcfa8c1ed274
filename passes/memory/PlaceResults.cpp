// Saves the copies that concatenations and scatters would make.
//
// A kernel that only concatenates is taken apart. Each part is written straight
// into the whole, by the kernel that computes it if there is one, and its other
// readers take a slice of the whole. A loop's state that grows at its end stays
// where it is. A scatter overwrites an operand that nothing needs afterwards.
//
// Requires: ops are grouped into kernels, and memory is not planned.
// Ensures:  results are unchanged.
// Skips:    a concatenation of many parts, whose kernels could no longer share
//           functions, and parts whose rows in the whole are shorter than a
//           vector.

#include "dialects/nn/MemoryPlan.h"
#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "dialects/symbolic/Indexing.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"
#include "passes/memory/InPlace.h"
#include "passes/memory/KernelEditing.h"
#include "passes/target/Tuning.h"
#include "passes/target/TypicalSizes.h"

#include <deque>

#define DEBUG_TYPE "nn-place-results"
ALWAYS_ENABLED_STATISTIC(placedParts,
                         "Results that are written into a larger one");
ALWAYS_ENABLED_STATISTIC(reusedOperands, "Operands that are updated in place");
#undef DEBUG_TYPE

namespace oc {

#define GEN_PASS_DEF_PLACERESULTS
#include "passes/Passes.h.inc"

using namespace nn;

namespace {

/// A tensor that is written in parts.
struct Whole {
  RankedTensorType type;
  /// Its value after the parts so far, or null before the first.
  Value current;
};

/// The part of a whole that a value takes, once it is reshaped to `shape`.
struct Box {
  Shape starts, shape;
};

struct Place {
  Whole *whole;
  Box box;
};

/// A value in the body of a concatenating kernel.
struct Part {
  Tensor value;
  Box box;
};

class Placer {
public:
  void run(Block &block);

private:
  void takeApart(KernelOp kernel);
  KernelOp findProducer(KernelOp kernel, const Part &part,
                        RankedTensorType whole);
  void readSlices(KernelOp kernel);
  void writePart(KernelOp kernel, const Place &place);

  std::deque<Whole> wholes;
  /// For the results of kernels, including those that have been taken apart.
  DenseMap<Value, Place> places;
  DenseSet<Operation *> takenApart;
  /// Those of them that are not part of a larger whole.
  SmallVector<std::pair<KernelOp, Whole *>> outermost;
};

} // namespace

/// The axis of `shape` along which the concatenation's parts lie once it has
/// that shape, if they are boxes there.
static std::optional<int64_t> findAxisIn(ConcatOp concat, ArrayRef<Dim> shape) {
  Shape joined = shapeOf(concat.getType());
  size_t inner = joined.size() - concat.getAxis();
  if (shape.take_back(inner) != ArrayRef(joined).take_back(inner))
    return std::nullopt;
  return shape.size() - inner;
}

/// False if the parts are many, or if one's size might be negative, so that
/// they might overlap.
static bool listParts(Tensor value, Box box, std::vector<Part> &parts) {
  value = stripReshapes(value);
  auto concat = value.getDefiningOp<ConcatOp>();
  std::optional<int64_t> axis =
      concat ? findAxisIn(concat, box.shape) : std::nullopt;
  if (!axis) {
    parts.push_back({value, box});
    return std::ssize(parts) <= tuning::maxPlacedParts;
  }
  for (Tensor input : concat.getInputs()) {
    Dim size = box.shape[*axis] =
        input.size(static_cast<int64_t>(concat.getAxis()));
    if (!provablyAtMost(0, size) || !listParts(input, box, parts))
      return false;
    box.starts[*axis] += size;
  }
  return true;
}

/// The elements of `part` that are adjacent in `whole`.
static Dim runLength(ArrayRef<Dim> part, ArrayRef<Dim> whole) {
  Dim length = 1;
  for (auto [size, room] : llvm::reverse(llvm::zip_equal(part, whole))) {
    length *= size;
    if (size != room)
      break;
  }
  return length;
}

static bool isContiguous(const Box &box, RankedTensorType whole) {
  return runLength(box.shape, shapeOf(whole)) == product(box.shape);
}

/// True if `use` is the last one of its value, under any shape, and the memory
/// is the block's to overwrite.
static bool canOverwrite(OpOperand &use) {
  return isOwnedBy(storageOf(use.get()), use.getOwner()->getBlock()) &&
         isLastUse(use);
}

/// The loop's state, if `first` is that and the other parts come after it in
/// memory.
static Value findGrownState(KernelOp kernel, const Part &first,
                            RankedTensorType whole) {
  auto argument = dyn_cast<BlockArgument>(first.value);
  if (!argument || !argument.hasOneUse() ||
      !isa<ConcatOp>(*argument.user_begin()) ||
      !argument.user_begin()->hasOneUse() || !isContiguous(first.box, whole))
    return nullptr;
  OpOperand &state = kernel->getOpOperand(argument.getArgNumber());
  return isa<BlockArgument>(storageOf(state.get())) && canOverwrite(state)
             ? state.get()
             : nullptr;
}

/// True if the reader would do as well with a slice, whose rows have
/// `rowLength` if they are apart from each other.
static bool canReadSlice(OpOperand &use, Block *block,
                         std::optional<Dim> rowLength) {
  auto reader = dyn_cast<KernelOp>(use.getOwner());
  if (!reader || reader->getBlock() != block)
    return false;
  auto keepsRows = [&](Tensor x) {
    return !rowLength || (x.rank() > 0 && x.size(-1) == *rowLength);
  };
  Value argument = reader.getBody()->getArgument(use.getOperandNumber());
  return keepsRows(argument) &&
         llvm::all_of(argument.getUsers(), [&](Operation *user) {
           return !isa<ReshapeOp>(user) || keepsRows(user->getResult(0));
         });
}

/// The kernel that could write `part` into the whole, or null.
KernelOp Placer::findProducer(KernelOp kernel, const Part &part,
                              RankedTensorType whole) {
  auto argument = dyn_cast<BlockArgument>(part.value);
  Value operand =
      argument ? kernel.getOperand(argument.getArgNumber()) : nullptr;
  auto producer = operand ? operand.getDefiningOp<KernelOp>() : nullptr;
  if (!producer)
    return nullptr;
  auto decline = [&](StringRef reason) {
    remark(producer,
           "its result is copied into a concatenation, since " + reason);
    return nullptr;
  };
  if (places.contains(operand))
    return decline("it has a place already");
  if (producer->getBlock() != kernel->getBlock() ||
      (producer.getAnchor() && !producer.getAnchor().allowsEpilogue()))
    return decline("its kernel cannot write there");
  std::optional<Dim> rowLength;
  if (!isContiguous(part.box, whole))
    rowLength = part.box.shape.back();
  if (rowLength && runLength(part.box.shape, shapeOf(whole)).bounds().high <
                       tuning::panelWidth)
    return decline("its rows there are short");
  SmallVector<Dim> known = usedSymbols(producer);
  bool isKnown = true;
  for (const Dim &size : join(shapeOf(whole), part.box.starts))
    size.forEachSymbol([&](const AtomRef &symbol) {
      isKnown &=
          symbol->kind != Atom::Data || llvm::is_contained(known, Dim(symbol));
    });
  if (!isKnown)
    return decline("its place is not yet known when it is computed");
  if (!llvm::all_of(operand.getUses(), [&](OpOperand &use) {
        return canReadSlice(use, kernel->getBlock(), rowLength);
      }))
    return decline("a reader needs it by itself");
  return producer;
}

/// True if the parts are only moved, in runs that pay for a loop of their own.
static bool isLongCopy(ArrayRef<Part> parts, RankedTensorType whole) {
  return llvm::all_of(
             parts,
             [](const Part &part) { return isa<BlockArgument>(part.value); }) &&
         llvm::any_of(parts, [&](const Part &part) {
           Dim length = runLength(part.box.shape, shapeOf(whole));
           return estimate(part.value, length, tuning::typicalSize) >=
                  tuning::taskElements;
         });
}

/// True if a large whole's vectors would straddle its parts, as with padding,
/// or be cut to its short rows. Each would then have to test all of them.
static bool isStraddled(ArrayRef<Part> parts, RankedTensorType whole) {
  auto lengths = llvm::map_to_vector(parts, [&](const Part &part) {
    return runLength(part.box.shape, shapeOf(whole));
  });
  return product(shapeOf(whole)).bounds().high >= 4 * tuning::taskElements &&
         (shapeOf(whole).back().bounds().high < tuning::panelWidth ||
          llvm::any_of(
              lengths,
              [](const Dim &length) {
                return mod(length, tuning::panelWidth) != 0;
              })) &&
         llvm::any_of(lengths, [](const Dim &length) {
           return length.bounds().high >= 2 * tuning::panelWidth;
         });
}

void Placer::takeApart(KernelOp kernel) {
  auto outer = places.find(kernel.getResult());
  bool isPart = outer != places.end();
  Tensor joined = stripReshapes(kernel.getYielded());
  std::vector<Part> parts;
  if (!joined.getDefiningOp<ConcatOp>() || kernel.getAnchor() ||
      !listParts(joined,
                 isPart ? outer->second.box
                        : Box{Shape(joined.rank(), 0), joined.shape()},
                 parts))
    return;

  Whole *whole =
      isPart ? outer->second.whole : &wholes.emplace_back(joined.type());
  if (!llvm::all_of(parts, [&](const Part &part) {
        return isProvablyInside(part.box.starts, part.box.shape,
                                shapeOf(whole->type));
      }))
    return;
  Value state =
      isPart ? nullptr : findGrownState(kernel, parts.front(), whole->type);
  if (state) {
    tally(reusedOperands, kernel);
    remark(kernel, "it appends to the loop's state in place");
    whole->current = state;
    parts.erase(parts.begin());
  }
  std::vector<Part> others;
  for (const Part &part : parts) {
    KernelOp producer =
        state ? nullptr : findProducer(kernel, part, whole->type);
    if (!producer) {
      others.push_back(part);
      continue;
    }
    tally(placedParts, producer);
    places[producer.getResult()] = {whole, part.box};
  }
  if (!state && others.size() == parts.size() &&
      !isLongCopy(parts, whole->type) && !isStraddled(parts, whole->type))
    return;
  for (const Part &part : others)
    places[extract(kernel, part.value).getResult()] = {whole, part.box};
  takenApart.insert(kernel);
  if (!isPart)
    outermost.emplace_back(kernel, whole);
}

void Placer::readSlices(KernelOp kernel) {
  auto builder = OpBuilder::atBlockBegin(kernel.getBody());
  TensorBuilder b(builder, kernel.getLoc());
  for (unsigned number : llvm::seq(kernel.getNumOperands())) {
    auto place = places.find(kernel.getOperand(number));
    if (place == places.end())
      continue;
    const auto &[whole, box] = place->second;
    Tensor part = Value(kernel.getBody()->getArgument(number));
    Tensor slice = b.create<SliceOp>(tensorType(box.shape, part.elementType()),
                                     argumentFor(kernel, whole->current),
                                     b.dimsAttr(box.starts),
                                     b.dimsAttr(Shape(box.shape.size(), 1)));
    part.replaceAllUsesWith(b.reshape(slice, part.shape()));
  }
}

void Placer::writePart(KernelOp kernel, const Place &place) {
  Whole &whole = *place.whole;
  BlockArgument earlier =
      whole.current ? argumentFor(kernel, whole.current) : nullptr;
  OpBuilder builder(&kernel.getBody()->back());
  TensorBuilder b(builder, kernel.getLoc());
  setYielded(kernel,
             b.create<InsertOp>(whole.type,
                                b.reshape(kernel.getYielded(), place.box.shape),
                                earlier, b.dimsAttr(place.box.starts)));
  prune(kernel);
  if (earlier)
    kernel.setReused(earlier.getArgNumber());
  whole.current = kernel.getResult();
}

void Placer::run(Block &block) {
  // Outer concatenations come first, so that inner ones know their places.
  for (auto kernels = llvm::to_vector(block.getOps<KernelOp>());
       KernelOp kernel : llvm::reverse(kernels))
    takeApart(kernel);
  if (places.empty())
    return;
  for (KernelOp kernel : block.getOps<KernelOp>()) {
    if (takenApart.contains(kernel))
      continue;
    readSlices(kernel);
    if (auto place = places.find(kernel.getResult()); place != places.end())
      writePart(kernel, place->second);
    else
      prune(kernel);
  }
  for (auto [kernel, whole] : outermost)
    kernel.getResult().replaceAllUsesWith(
        OpBuilder(kernel).createOrFold<ReshapeOp>(
            kernel.getLoc(), kernel.getType(), whole->current));
  for (Operation *kernel : takenApart)
    kernel->dropAllReferences();
  for (Operation *kernel : takenApart)
    kernel->erase();
}

static void scatterInPlace(KernelOp kernel) {
  auto scatter = kernel.getYielded().getDefiningOp<ScatterOp>();
  auto input = scatter
                   ? dyn_cast<BlockArgument>(stripReshapes(scatter.getInput()))
                   : nullptr;
  if (!input || !isOnlyReshapeOf(scatter.getInput(), input))
    return;
  if (byteSize(input.getType()) != byteSize(kernel.getType()) ||
      !canOverwrite(kernel->getOpOperand(input.getArgNumber())))
    return remark(
        kernel, "it copies what it scatters into, since that is still needed");
  tally(reusedOperands, kernel);
  kernel.setReused(input.getArgNumber());
}

namespace {
struct PlaceResults : impl::PlaceResultsBase<PlaceResults> {
  void runOnModel(Block &body) override {
    for (Operation *op : allOps(body))
      // Such kernels have been here, or further.
      if (auto kernel = dyn_cast<KernelOp>(op);
          kernel && (kernel.getPlaces() || kernel.getNumResults() > 1))
        return;
    for (Block *block : allBodies(body)) {
      Placer().run(*block);
      llvm::for_each(block->getOps<KernelOp>(), scatterInPlace);
    }
  }
};
} // namespace

} // namespace oc

// The sizes that each emitter takes, and their ranges.

#include "dialects/nn/Dialect.h"

#include "mlir/IR/Diagnostics.h"

namespace oc::nn {

namespace {
/// The largest value of each size. With 0 the emitter has no such size.
struct SizeLimits {
  int64_t rows, vectors, depth, block, grain;
};
} // namespace

/// Packed weights have whole panels of this many columns.
constexpr int64_t maxLanes = 16;

/// Beyond these, a kernel's code or its scratch memory would be absurd.
static SizeLimits limitsOf(Emitter emitter) {
  constexpr int64_t rows = 16, vectors = 8, tiles = 256, many = 1 << 20;
  switch (emitter) {
  case Emitter::Loops:
  case Emitter::Rows:
  case Emitter::Scan:
  case Emitter::Scatter:
  case Emitter::Append:
    return {.grain = many};
  case Emitter::Transposition:
    return {.block = many};
  case Emitter::Tiles:
    return {rows, vectors, /*depth=*/many, /*block=*/many, /*grain=*/tiles};
  case Emitter::Sparse:
    return {/*rows=*/0, 2 * vectors, /*depth=*/many, /*block=*/many,
            /*grain=*/tiles};
  case Emitter::Blocks:
    return {rows, /*vectors=*/0, /*depth=*/many, /*block=*/tiles,
            /*grain=*/tiles};
  case Emitter::Narrow:
    return {.rows = rows, .grain = tiles};
  case Emitter::Stencil:
    return {.rows = rows, .block = tiles, .grain = many};
  case Emitter::Winograd:
    return {rows, vectors, /*depth=*/many, /*block=*/tiles};
  case Emitter::Attention:
    return {rows, vectors};
  case Emitter::Forest:
    return {rows, vectors, /*depth=*/many, /*block=*/many};
  case Emitter::NonZero:
  case Emitter::Sort:
  case Emitter::Suppress:
    break;
  }
  return {};
}

LogicalResult ScheduleAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                   Emitter emitter, int64_t lanes, int64_t rows,
                                   int64_t vectors, int64_t depth,
                                   int64_t block, int64_t grain) {
  if (lanes > maxLanes || lanes < 1 || !llvm::isPowerOf2_64(lanes))
    return emitError() << "lanes must be a power of two up to " << maxLanes;
  SizeLimits most = limitsOf(emitter);
  for (auto [name, size, limit] :
       {std::tuple(StringRef("rows"), rows, most.rows),
        {"vectors", vectors, most.vectors},
        {"depth", depth, most.depth},
        {"block", block, most.block},
        {"grain", grain, most.grain}}) {
    if (limit == 0 && size != 0)
      return emitError() << "'" << stringifyEmitter(emitter) << "' has no "
                         << name;
    // Without a depth, a sum takes one pass, and without a block, a stencil
    // takes one row.
    bool isOptional =
        name == "depth" || (name == "block" && emitter == Emitter::Stencil);
    if (limit != 0 && (size < !isOptional || size > limit))
      return emitError() << "'" << stringifyEmitter(emitter) << "' needs "
                         << name << " from 1 to " << limit;
  }
  if ((emitter == Emitter::Transposition || emitter == Emitter::Sparse) &&
      lanes == 1)
    return emitError() << "'" << stringifyEmitter(emitter)
                       << "' needs more than one lane";
  if (emitter == Emitter::Transposition && block % lanes != 0)
    return emitError() << "'transposition' needs a block of whole vectors";
  if ((emitter == Emitter::Loops || emitter == Emitter::Scan) &&
      grain % lanes != 0)
    return emitError() << "'" << stringifyEmitter(emitter)
                       << "' needs a grain of whole vectors";
  return success();
}

} // namespace oc::nn

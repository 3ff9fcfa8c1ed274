// Pooling, and convolution whose groups are narrower than a vector. Vectors run
// along the channels. A run of neighbouring pixels is computed at once, so that
// they share their loads and do not wait for each other. The runs below it come
// next, while most of what they read is in the L1 cache.
//
// Only the outer columns that a run reads are tested against the padding. For
// that a row's last run is moved back until it fits, and so stores some values
// again.

#include "dialects/nn/Queries.h"
#include "dialects/nn/Window.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/elements/Reduction.h"
#include "passes/codegen/kernels/Emitters.h"
#include "passes/target/Tuning.h"

#include "llvm/ADT/TypeSwitch.h"

namespace oc::codegen {

using namespace nn;

namespace {

class Stencil {
public:
  template <typename Op>
  Stencil(KernelEmitter &kernel, Op op);
  void emit();

private:
  /// A run's pixels, and how many columns on each side may be padding.
  struct Run {
    int64_t length, leading, trailing;
  };
  /// Rows below one another.
  struct Band {
    Index top;
    Dim height;
  };

  int64_t columnsRead(int64_t length) const {
    return (length - 1) * stride + (taps - 1) * dilation + 1;
  }
  Dim overhang() const;
  Run planRun() const;
  void addRow(Run run, ArrayRef<Dim> place, ArrayRef<Dim> tap, const Dim &first,
              const Dim &feature, Mask mask, Lanes rowInside,
              MutableArrayRef<Lanes> sums);
  SmallVector<Lanes> sumRun(Run run, ArrayRef<Dim> row, const Dim &first,
                            const Dim &feature, Mask mask);
  void computeRuns(Run run, const Band &band, const Dim &first);
  void prefetchFilter();

  KernelEmitter &kernel;
  IndexSpace &space;
  Window window;
  Tensor input;
  Shape shape;
  Type type;
  /// Along the last spatial axis.
  int64_t taps, stride, dilation;
  Dim width, features;
  /// Null for a pooling.
  Tensor filter;
  Dim depth = 1, featuresPerGroup = 1;
  Reduction pooling = Reduction::Sum;
  Lanes identity, fill;
  bool skipsPadding = true;
  /// A run's sums, on their way to an epilogue that is too long to repeat.
  Buffer results;
};

} // namespace

template <typename Op>
Stencil::Stencil(KernelEmitter &kernel, Op op)
    : kernel(kernel), space(kernel.space), window(op), input(op.getInput()),
      shape(kernel.domain().shape()),
      type(computeType(kernel.domain().elementType())),
      taps(window.taps.back().getOffset()), stride(window.strides.back()),
      dilation(window.dilations.back()), width(shape.end()[-2]),
      features(shape.back()) {
  if constexpr (std::is_same_v<Op, ConvOp>) {
    filter = op.getFilter();
    depth = filter.size(-2);
    featuresPerGroup = floorDiv(features, static_cast<int64_t>(op.getGroups()));
    identity = Lanes::of(kernel.code, type, 0);
    fill = castTo(kernel.elements.fillOf(op), type);
    skipsPadding = !op.getFill();
  } else {
    pooling = reductionOf(op);
    identity = fill = identityOf(kernel.code, pooling, type);
  }
}

/// How many columns a row's last window reaches past the input.
Dim Stencil::overhang() const {
  if (!window.isPadded())
    return 0;
  return (width - 1) * stride + columnsRead(1) - window.pads.back() -
         window.inputSizes.back();
}

Stencil::Run Stencil::planRun() const {
  // Padding may depend on the remainder of a dynamic size.
  auto usual = [](const Dim &margin) {
    return std::max<int64_t>({margin.estimate(tuning::sampledWidth),
                              margin.estimate(tuning::sampledWidth + 1), 0});
  };
  return {kernel.schedule.getRows(), usual(window.pads.back()),
          usual(overhang())};
}

/// Adds what the input's row at `place` contributes.
void Stencil::addRow(Run run, ArrayRef<Dim> place, ArrayRef<Dim> tap,
                     const Dim &first, const Dim &feature, Mask mask,
                     Lanes rowInside, MutableArrayRef<Lanes> sums) {
  Dim size = window.inputSizes.back();
  space.loop(depth, sums, [&](const Dim &k) {
    std::map<int64_t, Lanes> columns;
    auto read = [&](int64_t column) {
      if (Lanes known = columns[column])
        return known;
      Dim position = first * stride + column - window.pads.back();
      Lanes inside = rowInside;
      if (column < run.leading ||
          column >= columnsRead(run.length) - run.trailing) {
        Dim clamped = clamp(position, 0, size - 1);
        Lanes isSame = space.evaluate(clamped) == space.evaluate(position);
        inside = inside ? inside & isSame : isSame;
        position = clamped;
      }
      Index index = join(
          place, {position, floorDiv(feature, featuresPerGroup) * depth + k});
      Lanes x = castTo(kernel.elements.get(input, index, mask), type);
      // A stride leaves little to reuse, and more streams than the CPU follows.
      if (Index line =
              join(ArrayRef(index).drop_back(), index.back() - space.lane());
          stride > 1 && !space.varies(line))
        kernel.elements.prefetch(input, line, kernel.code.lanes);
      return columns[column] = inside ? select(splat(inside), x, fill) : x;
    };
    for (int64_t t = 0; t < taps; ++t) {
      Lanes weight;
      if (filter)
        weight = castTo(
            kernel.elements.get(filter, join(tap, {t, k, feature}), mask),
            type);
      for (auto [pixel, sum] : llvm::enumerate(sums)) {
        Lanes x = read(static_cast<int64_t>(pixel) * stride + t * dilation);
        sum = filter ? multiplyAdd(x, weight, sum) : combine(pooling, sum, x);
      }
    }
  });
}

SmallVector<Lanes> Stencil::sumRun(Run run, ArrayRef<Dim> row, const Dim &first,
                                   const Dim &feature, Mask mask) {
  SmallVector<Lanes> sums(run.length, splat(identity));
  space.loops(ArrayRef(window.taps).drop_back(), sums, [&](const Index &tap) {
    Index source = window.source(row.drop_front(), tap);
    Lanes inside = space.isInside(window, source);
    auto add = [&](Lanes rowInside) {
      addRow(run, join(row.front(), source), tap, first, feature, mask,
             rowInside, sums);
    };
    if (inside && skipsPadding)
      return kernel.code.when(inside, sums, [&] { add({}); });
    if (inside)
      for (auto [position, size] : llvm::zip(source, window.inputSizes))
        position = clamp(position, 0, size - 1);
    add(inside);
  });
  return sums;
}

void Stencil::computeRuns(Run run, const Band &band, const Dim &first) {
  space.vectorLoop(features, {}, [&](const Dim &feature, Mask mask) {
    space.loop(band.height, {}, [&](const Dim &i) {
      Index row = band.top;
      row.back() = space.pin(row.back() + i, shape.end()[-3]);
      SmallVector<Lanes> sums = sumRun(run, row, first, feature, mask);
      auto finish = [&](const Dim &pixel, Lanes sum) {
        kernel.finish(join(row, {first + pixel, feature}),
                      roundTo(sum, kernel.domain().elementType()), mask);
      };
      auto placeOf = [&](const Dim &pixel) {
        return pixel * kernel.code.lanes + space.lane();
      };
      bool isDirect = run.length == 1 || kernel.hasShortEpilogue();
      for (auto [pixel, sum] : llvm::zip(llvm::seq(run.length), sums))
        isDirect ? finish(pixel, sum) : results.store(placeOf(pixel), sum);
      space.loop(isDirect ? 0 : run.length, {}, [&](const Dim &pixel) {
        finish(pixel, results.load(placeOf(pixel)));
      });
    });
  });
}

/// The first runs would wait for each line of the filter, so a thread asks for
/// them all at once.
void Stencil::prefetchFilter() {
  if (!filter || !isa<BlockArgument>(stripViews(filter)))
    return;
  Tensor stored = stripViews(filter);
  Dim bytes = min(stored.numElements() * byteWidth(stored.elementType()),
                  kernel.code.target.residentBytes);
  int64_t line = tuning::cacheLineBytes / byteWidth(stored.elementType());
  kernel.whenChanged(0, [&] {
    space.loop(floorDiv(bytes, tuning::cacheLineBytes), {}, [&](const Dim &i) {
      kernel.elements.bufferOf(stored).prefetch(i * line);
    });
  });
}

void Stencil::emit() {
  Run run = planRun();
  Dim pitch = ceilDiv(features, kernel.code.lanes) * kernel.code.lanes,
      height = shape.end()[-3];
  int64_t bandRows = std::max<int64_t>(kernel.schedule.getBlock(), 1);
  Dim runsPerTask =
      max(floorDiv(kernel.schedule.getGrain(), max(pitch * run.length, 1)), 1);
  Dim taskPixels = runsPerTask * run.length;
  results = kernel.allocateScratch(type, run.length * kernel.code.lanes);
  Dim fits = isLess(run.length - 1, width) *
             isLess(window.pads.back(), run.leading + 1) *
             isLess(overhang(), run.trailing + 1);

  Shape tasks = join(ArrayRef(shape).drop_back(3),
                     {ceilDiv(height, bandRows), ceilDiv(width, taskPixels)});
  Dim work = product(ArrayRef(shape).drop_back()) *
             floorDiv(pitch, kernel.code.lanes) *
             (floorDiv(product(window.taps) * depth, 2) + 4);
  kernel.forEachTask(product(tasks), work, [&](const Dim &task) {
    prefetchFilter();
    Band band{delinearize(task, tasks), 1};
    Dim first = space.pin(band.top.pop_back_val() * taskPixels, width);
    Dim count = space.pin(min(width - first, taskPixels), taskPixels + 1);
    band.top.back() *= bandRows;
    if (bandRows > 1)
      band.height = mod(height, bandRows) == 0
                        ? bandRows
                        : space.pin(min(height - band.top.back(), bandRows),
                                    bandRows + 1);
    space.when(fits, {}, [&] {
      space.loop(ceilDiv(count, run.length), {}, [&](const Dim &number) {
        computeRuns(
            run, band,
            space.pin(min(first + number * run.length, width - run.length),
                      width));
      });
    });
    space.when(1 - fits, {}, [&] {
      space.loop(count, {}, [&](const Dim &i) {
        computeRuns({1, columnsRead(1), 0}, band, first + i);
      });
    });
  });
}

void emitStencil(KernelEmitter &kernel) {
  TypeSwitch<Operation *>(kernel.op.getAnchor())
      .Case<ConvOp, PoolOp>([&](auto op) { Stencil(kernel, op).emit(); });
}

} // namespace oc::codegen

// The result is cut into square tiles, and a task is a block of tiles times a
// register tile's width of features. A thread transforms a block's input when
// it comes to that block. Each position in the transformed square, a plane, is
// then a matrix product of its own, and the planes are transformed back. All
// but the filter stays in the L2 cache throughout.

#include "dialects/nn/Winograd.h"
#include "passes/codegen/RegisterTile.h"
#include "passes/codegen/Schedules.h"

namespace oc::codegen {

using namespace nn;
using Line = SmallVector<Number, 6>;

/// `sum + factor * x`
static Number addScaled(Number sum, double factor, Number x) {
  if (std::abs(factor) == 1)
    return factor > 0 ? sum + x : sum - x;
  return multiplyAdd(x, factor, sum);
}

/// Multiplies by `x^2 - p^2` the polynomial whose `x^i` stands for `line[i]`.
static Line withRoots(const Line &line, double p) {
  Line result;
  for (size_t i = 0; i + 2 < line.size(); ++i)
    result.push_back(addScaled(line[i + 2], -p * p, line[i]));
  return result;
}

/// A point's row is the polynomial whose roots are the other points.
static Line transformInput(const Line &line) {
  ArrayRef<double> points = winogradPoints(std::ssize(line) - 2);
  Line result(1), ends;
  for (double p : points) {
    Line others = line;
    for (double q : points)
      if (q != p)
        others = withRoots(others, q);
    result.append({addScaled(others[2], p, others[1]),
                   addScaled(others[2], -p, others[1])});
    if (ends.empty())
      ends = withRoots(others, p);
  }
  result.front() = ends[0];
  result.push_back(ends[1]);
  return result;
}

/// Result `i` is the sum of each point's value times its `i`th power.
static Line transformOutput(const Line &line) {
  int64_t size = std::ssize(line) - 2;
  Line result(size);
  result.front() = line.front();
  result.back() = line.back();
  for (auto [pair, p] : llvm::enumerate(winogradPoints(size))) {
    Number a = line[2 * pair + 1], b = line[2 * pair + 2],
           parts[] = {a + b, a - b};
    double power = 1;
    for (auto [i, sum] : llvm::enumerate(result)) {
      sum = sum ? addScaled(sum, power, parts[i % 2]) : parts[i % 2] * power;
      power *= p;
    }
  }
  return result;
}

/// Applies `transform` along both axes of a square.
static void
transformSquare(int64_t side, Line (*transform)(const Line &),
                function_ref<Number(int64_t, int64_t)> load,
                function_ref<void(int64_t, int64_t, Number)> store) {
  SmallVector<Line, 6> columns;
  for (int64_t x = 0; x < side; ++x)
    columns.push_back(transform(llvm::map_to_vector<6>(
        llvm::seq(side), [&](int64_t y) { return load(y, x); })));
  for (int64_t y = 0; y < std::ssize(columns[0]); ++y) {
    Line row = transform(llvm::map_to_vector<6>(
        columns, [&](const Line &column) { return column[y]; }));
    for (int64_t x = 0; x < std::ssize(row); ++x)
      store(y, x, row[x]);
  }
}

namespace {

class Winograd {
public:
  Winograd(Kernel &kernel, WinogradOp op);
  void emit();

private:
  void transformTile(const Dim &number, const Dim &slot);
  void multiply(const Dim &plane, const Dim &pass, const Dim &firstTile,
                const Dim &strip, const Dim &firstVector);
  void finishTile(const Dim &number, const Dim &slot, const Dim &firstFeature);

  Kernel &kernel;
  IndexSpace &space;
  Tensor input, filter;
  ArrayRef<Dim> pads;
  Type type;
  int64_t size, side, lanes, width;
  Shape resultShape, grid;
  Dim tiles, channels, features;
  TileShape shape;
  /// A block's tiles are taken in strips, a register tile high.
  int64_t maxStrips;
  /// True if the filter is too large for the cache.
  bool streams;
  /// The channels that all strips take before any goes on to the next ones.
  Dim slab;
  /// The distances between a block's tiles and its planes, before and after the
  /// products. An odd number of cache lines puts the planes in different sets.
  Dim inputPitch, inputPlane, productPlane;
  Buffer zeros, inputs, products, square;
};

} // namespace

Winograd::Winograd(Kernel &kernel, WinogradOp op)
    : kernel(kernel), space(kernel.space), input(op.getInput()),
      filter(op.getFilter()), pads(op.getPads().getValues()),
      type(input.elementType()), size(op.getTile()), side(size + 2),
      lanes(kernel.code.lanes), resultShape(kernel.domain().shape()),
      grid{resultShape[0], ceilDiv(resultShape[1], size),
           ceilDiv(resultShape[2], size)},
      tiles(product(grid)), channels(input.size(3)), features(resultShape[3]),
      shape(TileShape::choose(kernel.code, tiles, features)) {
  width = shape.vectors * lanes;
  // A filter that the cache holds can be read often. A larger one streams from
  // farther away, once for each block.
  streams = byteSize(filter.getType()).estimate(64) >
            3 * kernel.code.target.residentBytes;
  maxStrips = llvm::divideCeilSigned(streams ? 24 : 12, shape.rows);
  constexpr int64_t slabChannels = 32;
  slab = streams && mod(channels, slabChannels) == 0 ? slabChannels : channels;
  int64_t blockTiles = std::min(maxStrips * shape.rows, tiles.bounds().high);
  auto oddLines = [](const Dim &elements) {
    return (ceilDiv(elements, 2 * Target::panelWidth) * 2 + 1) *
           Target::panelWidth;
  };
  inputPitch = ceilDiv(channels, lanes) * lanes;
  inputPlane = oddLines(blockTiles * inputPitch);
  productPlane = oddLines(blockTiles * width);
  zeros =
      kernel.allocateFilled(type, channels, Number::of(kernel.code, type, 0));
  inputs = kernel.allocateScratch(type, side * side * inputPlane);
  products = kernel.allocateScratch(type, side * side * productPlane);
  square = kernel.allocateScratch(type, size * size * width);
}

void Winograd::transformTile(const Dim &number, const Dim &slot) {
  Index tile = delinearize(number, grid);
  Dim top = space.pin(tile[1], grid[1]) * size - pads[0];
  Dim left = space.pin(tile[2], grid[2]) * size - pads[1];
  SmallVector<Address> pixels;
  for (int64_t y = 0; y < side; ++y)
    for (int64_t x = 0; x < side; ++x)
      pixels.push_back(
          kernel.elements.locate(input, {tile[0], top + y, left + x, 0})
              .orElse(space.isInside(top + y, input.size(1)) &
                          space.isInside(left + x, input.size(2)),
                      zeros));
  space.vectorLoop(channels, {}, [&](const Dim &channel, Mask mask) {
    transformSquare(
        side, transformInput,
        [&](int64_t y, int64_t x) {
          const Address &pixel = pixels[y * side + x];
          return pixel.buffer.load(pixel.offset + channel, mask);
        },
        [&](int64_t y, int64_t x, Number value) {
          inputs.store(
              (y * side + x) * inputPlane + slot * inputPitch + channel, value);
        });
  });
}

void Winograd::multiply(const Dim &plane, const Dim &pass, const Dim &firstTile,
                        const Dim &strip, const Dim &firstVector) {
  auto packed = filter.getDefiningOp<UnpackOp>();
  int64_t panels = llvm::divideCeilSigned(width, Target::panelWidth);
  Dim slot = strip * shape.rows;
  coverRows(space, firstTile + slot, tiles, shape.rows,
            [&](const Dim &first, int64_t height) {
              RegisterTile tile(space, {height, shape.vectors}, type);
              Index columns = shape.columnsFrom(space, firstVector, features);
              Index position = delinearize(plane, {side, side});
              Dim offset = plane * productPlane + (slot + first) * width;
              space.when(isLess(0, pass), tile.sums,
                         [&] { tile.load(products, offset, width); });
              tile.steps(slab, [&](const Dim &step) {
                Dim k = pass * slab + step;
                // Each strip fetches one panel of the next slab.
                if (packed && streams) {
                  Dim panel =
                      floorDiv(firstVector * lanes, Target::panelWidth) +
                      min(strip, panels - 1);
                  kernel.elements.bufferOf(packed.getInput())
                      .prefetch(((panel * side * side + plane) * channels +
                                 slab + k) *
                                Target::panelWidth);
                }
                tile.accumulate(
                    [&](int64_t row) {
                      return inputs.load(plane * inputPlane +
                                         (slot + first + row) * inputPitch + k);
                    },
                    [&](int64_t i) {
                      Mask mask = packed || mod(features, lanes) == 0
                                      ? Mask()
                                      : space.below(columns[i], features);
                      return Prepared{kernel.elements.get(
                          filter, join(position, {k, columns[i]}), mask)};
                    });
              });
              tile.store(products, offset, width);
            });
}

void Winograd::finishTile(const Dim &number, const Dim &slot,
                          const Dim &firstFeature) {
  Dim count = space.blockLength(features, firstFeature, width);
  space.vectorLoop(
      ceilDiv(count, lanes) * lanes, {}, [&](const Dim &feature, Mask) {
        transformSquare(
            side, transformOutput,
            [&](int64_t y, int64_t x) {
              return products.load((y * side + x) * productPlane +
                                   slot * width + feature);
            },
            [&](int64_t y, int64_t x, Number value) {
              square.store((y * size + x) * width + feature, value);
            });
      });
  Index tile = delinearize(number, grid);
  Dim top = space.pin(tile[1], grid[1]) * size,
      left = space.pin(tile[2], grid[2]) * size;
  space.loops(
      {min(resultShape[1] - top, size), min(resultShape[2] - left, size)}, {},
      [&](const Index &i) {
        space.vectorLoop(count, {}, [&](const Dim &feature, Mask mask) {
          kernel.finish(
              {tile[0], top + i[0], left + i[1], firstFeature + feature},
              square.load((i[0] * size + i[1]) * width + feature), mask);
        });
      });
}

void Winograd::emit() {
  // Blocks are about equal, so that none reads the filter for a few tiles only.
  Dim strips = ceilDiv(tiles, shape.rows), blocks = ceilDiv(strips, maxStrips);
  Shape tasks{blocks, ceilDiv(features, width)};
  Dim products = tiles * side * side * channels * features;
  kernel.countProducts(products, type);
  kernel.forEachTask(
      product(tasks), floorDiv(products, lanes), [&](const Dim &task) {
        Index place = delinearize(task, tasks);
        Dim firstStrip = space.pin(floorDiv(place[0] * strips, blocks), strips);
        Dim stripCount =
            space.pin(floorDiv((place[0] + 1) * strips, blocks) - firstStrip,
                      maxStrips + 1);
        Dim firstTile = firstStrip * shape.rows,
            columnBlock = space.pin(place[1], tasks[1]);
        auto forEachTile = [&](function_ref<void(Dim, Dim)> body) {
          space.loop(min(tiles - firstTile, stripCount * shape.rows), {},
                     [&](const Dim &slot) {
                       body(space.pin(firstTile + slot, tiles), slot);
                     });
        };
        kernel.code.flushingDenormals(type, [&] {
          kernel.whenChanged(place[0], [&] {
            forEachTile(std::bind_front(&Winograd::transformTile, this));
          });
          space.loops({side * side, floorDiv(channels, slab), stripCount}, {},
                      [&](const Index &i) {
                        multiply(i[0], i[1], firstTile, i[2],
                                 columnBlock * shape.vectors);
                      });
        });
        forEachTile([&](const Dim &number, const Dim &slot) {
          finishTile(number, slot, columnBlock * width);
        });
      });
}

void emitWinograd(Kernel &kernel, WinogradOp op) {
  Winograd(kernel, op).emit();
}

} // namespace oc::codegen

// Spectra, and the windows and filters that go with them.

#include "frontend/graph/Registry.h"
#include "frontend/ops/Fourier.h"

#include <numbers>

namespace oc::frontend {

/// The last axis has the real part and perhaps the imaginary one.
static Complex splitParts(GraphBuilder &b, Tensor x) {
  int64_t last = x.rank() - 1;
  Dim parts = x.size(last), isComplex = nn::isEqual(parts, 2);
  b.require(nn::max(nn::isEqual(parts, 1), isComplex),
            "the signal has shape {}, but its last size must be 1 or 2",
            {x.shape()});
  x = b.widen(x);
  if (parts == 1)
    return {b.pick(x, last, 0), Tensor()};
  Tensor imaginary = b.pick(x, last, parts - 1);
  if (parts != 2)
    imaginary = b.select(b.equal(b.index(parts), 2.0), imaginary, 0.0);
  return {b.pick(x, last, 0), imaginary};
}

static Tensor joinParts(GraphBuilder &b, const Complex &x, Type type) {
  Complex columns = x.map([&](Tensor part) {
    return b.insertAxis(b.cast(part, type), part.rank());
  });
  return x.imaginary
             ? b.concat({columns.real, columns.imaginary}, x.real.rank())
             : columns.real;
}

/// Cuts axis 1 to `length`, or fills it up with zeros.
static Complex fitLength(GraphBuilder &b, const Complex &x, const Dim &length) {
  return x.map([&](Tensor part) {
    return b.slice(b.pad(part, 1, 0, nn::max(length - part.size(1), 0)), 1, 0,
                   length);
  });
}

/// The whole spectrum of a real signal, from its first half.
static Complex mirrorSpectrum(GraphBuilder &b, const Complex &half,
                              const Dim &length) {
  Tensor bins = b.iota(length), mirrored = b.sub(b.index(length), bins);
  Complex whole =
      fitLength(b, half, nn::floorDiv(length, 2) + 1).map([&](Tensor part) {
        return b.gather(part, b.min(bins, mirrored), 1);
      });
  if (whole.imaginary)
    whole.imaginary = b.select(b.insertAxis(b.less(mirrored, bins), 1),
                               b.neg(whole.imaginary), whole.imaginary);
  return whole;
}

static void convertDFT(Node &node, GraphBuilder &b) {
  Tensor input = node.floatInput(0, /*minRank=*/2),
         givenLength = node.optionalInput(1), givenAxis = node.optionalInput(2);
  Dim axis = node.opset() < 20 ? node.integer("axis", 1)
             : givenAxis       ? b.readInteger(givenAxis, "axis")
                               : -2;
  AxisList axes(b, axis, input.rank());
  b.require(1 - axes.contains(input.rank() - 1),
            "the last axis holds the parts, and cannot be transformed");
  bool isInverse = node.flag("inverse"), isOneSided = node.flag("onesided");

  Complex x = splitParts(b, input);
  b.require(isOneSided ? nn::isEqual(input.size(-1), isInverse ? 2 : 1) : 1,
            "a one-sided transform takes a real signal, and its inverse a "
            "complex one, but the shape is {}",
            {input.shape()});
  Shape shape = x.real.shape(), around = axes.around(shape);
  x = x.map([&](Tensor part) { return b.reshape(part, around); });
  Dim length =
      givenLength
          ? b.readShape(b.requireScalar(givenLength, "dft_length")).front()
      : isInverse && isOneSided ? nn::max(2 * around[1] - 2, 0)
                                : around[1];
  x = isInverse && isOneSided ? mirrorSpectrum(b, x, length)
                              : fitLength(b, x, length);
  if (isInverse && x.imaginary)
    x.imaginary = b.neg(x.imaginary);
  Complex y = fourierTransform(b, x);
  if (isInverse) {
    Tensor count = b.scalar(length, y.real.elementType());
    y = {b.div(y.real, count),
         isOneSided ? Tensor() : b.div(b.neg(y.imaginary), count)};
  } else if (isOneSided) {
    y = y.map([&](Tensor part) {
      return b.slice(part, 1, 0, nn::floorDiv(length, 2) + 1);
    });
  }
  for (auto [position, size] :
       llvm::zip(axisRange(0, std::ssize(shape)), shape))
    size = b.abbreviate(axes.choose(position, y.real.size(1), size));
  node.setOutput(
      joinParts(b, y.map([&](Tensor part) { return b.reshape(part, shape); }),
                input.elementType()));
}

static void convertSTFT(Node &node, GraphBuilder &b) {
  Tensor signal = node.floatInput(0), window = node.optionalInput(2),
         givenLength = node.optionalInput(3);
  if (signal.rank() == 2)
    signal = b.insertAxis(signal, 2);
  b.require(signal.rank() == 3, "the signal has shape {}, but needs three axes",
            {signal.shape()});
  Dim step = b.readInteger(node.input(1), "frame_step"),
      samples = signal.size(1);
  Dim length = window ? window.numElements() : samples;
  if (givenLength) {
    Dim given =
        b.readShape(b.requireScalar(givenLength, "frame_length")).front();
    b.require(window ? nn::isEqual(given, length) : 1,
              "frame_length is {}, but the window has {} elements",
              {given, length});
    length = window ? length : given;
  }
  b.require(nn::isLess(0, step) * nn::isLess(length, samples + 1),
            "frames of {} at steps of {} do not fit {} samples",
            {length, step, samples});
  Dim batch = signal.size(0),
      frames =
          b.abbreviate(nn::floorDiv(samples - length, nn::max(step, 1)) + 1);

  Tensor places = b.add(b.mul(b.alongAxis(b.iota(frames), 0, 2), b.index(step)),
                        b.iota(length));
  Complex x = splitParts(b, signal).map([&](Tensor part) {
    part = b.gather(part, places, 1);
    return b.reshape(window ? b.mul(part, b.widen(b.flatten(window))) : part,
                     {batch * frames, length, 1});
  });
  Dim bins = node.flag("onesided", true) ? nn::floorDiv(length, 2) + 1 : length;
  Complex y = fourierTransform(b, x).map([&](Tensor part) {
    return b.reshape(b.slice(part, 1, 0, bins), {batch, frames, bins});
  });
  node.setOutput(joinParts(b, y, signal.elementType()));
}

/// The sum of `weights[k] * cos(k * angle)` over one turn, computed in f64.
static Tensor cosineWindow(Node &node, GraphBuilder &b,
                           ArrayRef<double> weights) {
  Dim size = b.readShape(b.requireScalar(node.input(0), "size")).front();
  Dim period = node.flag("periodic", true) ? size : size - 1;
  Tensor angle =
      b.div(b.mul(b.cast(b.iota(size), b.doubleType()), 2 * std::numbers::pi),
            b.scalar(period, b.doubleType()));
  Tensor y = b.fullLike(angle, weights.front());
  for (auto [k, weight] : llvm::drop_begin(llvm::enumerate(weights)))
    y = b.add(y,
              b.mul(b.create<nn::CosOp>(b.mul(angle, static_cast<double>(k))),
                    weight));
  return b.cast(y, node.elementType("output_datatype", b.floatType()));
}

static void convertBlackmanWindow(Node &node, GraphBuilder &b) {
  node.setOutput(cosineWindow(node, b, {0.42, -0.5, 0.08}));
}

/// Opset 29 made attributes of the coefficients, with other defaults.
static void convertHammingWindow(Node &node, GraphBuilder &b) {
  bool isFixed = node.opset() < 29;
  double alpha = isFixed ? 25. / 46 : node.real("alpha", 0.54F),
         beta = isFixed ? 21. / 46 : node.real("beta", 0.46F);
  node.setOutput(cosineWindow(node, b, {alpha, -beta}));
}

static void convertHannWindow(Node &node, GraphBuilder &b) {
  node.setOutput(cosineWindow(node, b, {0.5, -0.5}));
}

/// Triangles whose corners are evenly spaced in mels, and rounded down to bins.
static void convertMelWeightMatrix(Node &node, GraphBuilder &b) {
  auto real = [&](size_t number) {
    return b.cast(b.requireScalar(node.input(number), "an input"),
                  b.doubleType());
  };
  auto size = [&](size_t number) {
    return b.readShape(b.requireScalar(node.input(number), "an input")).front();
  };
  auto scaleOf = [&](Tensor hertz) {
    return b.log(b.add(b.div(hertz, 700.0), 1.0));
  };
  Dim filters = size(0), bins = nn::floorDiv(size(1), 2) + 1;
  auto binOf = [&](Tensor hertz) {
    return b.floor(b.div(b.mul(b.add(real(1), 1.0), hertz), real(2)));
  };
  Tensor areOrdered =
      b.both(b.lessEqual(0.0, real(3)), b.lessEqual(real(3), real(4)));
  b.require(b.readFlag(b.both(areOrdered, b.isInside(binOf(real(4)), bins)),
                       "the edges"),
            "lower_edge_hertz and upper_edge_hertz do not rise within half of "
            "sample_rate");
  Tensor lowest = scaleOf(real(3)),
         step = b.div(b.sub(scaleOf(real(4)), lowest), b.add(real(0), 2.0));
  Tensor hertz = b.mul(
      b.sub(
          b.exp(b.add(b.mul(b.cast(b.iota(filters + 2), b.doubleType()), step),
                      lowest)),
          1.0),
      700.0);
  Tensor corners = binOf(hertz);
  Tensor left = b.slice(corners, 0, 0, filters),
         peak = b.slice(corners, 0, 1, filters),
         right = b.slice(corners, 0, 2, filters);
  Tensor bin = b.cast(b.alongAxis(b.iota(bins), 0, 2), b.doubleType());
  Tensor slope =
      b.select(b.less(bin, peak), b.div(b.sub(bin, left), b.sub(peak, left)),
               b.div(b.sub(right, bin), b.sub(right, peak)));
  Tensor y = b.select(b.equal(bin, peak), 1.0, b.max(slope, 0.0));
  node.setOutput(b.cast(y, node.elementType("output_datatype", b.floatType())));
}

void registerSignals(Registry &registry) {
  registry.add("BlackmanWindow", 17, convertBlackmanWindow);
  registry.add("DFT", 17, convertDFT);
  registry.add("HammingWindow", 17, convertHammingWindow);
  registry.add("HannWindow", 17, convertHannWindow);
  registry.add("MelWeightMatrix", 17, convertMelWeightMatrix);
  registry.add("STFT", 17, convertSTFT);
}

} // namespace oc::frontend

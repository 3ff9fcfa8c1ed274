// The operators into which ONNX Runtime's optimizer fuses standard ones.

#include "frontend/ops/microsoft/Fused.h"

#include "frontend/graph/Registry.h"
#include "frontend/ops/Activations.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Matrices.h"
#include "frontend/ops/microsoft/Quantized.h"

namespace oc::frontend {

/// Adds an input to `x` if it is given.
static Tensor addInput(Node &node, GraphBuilder &b, Tensor x, size_t number) {
  Tensor addend = node.optionalInput(number);
  return addend ? b.add(x, b.broadcastOnto(b.widen(addend), x.shape(),
                                           "an addend"))
                : x;
}

static void convertBiasGelu(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0, /*minRank=*/1),
         bias = b.requireLength(node.floatInput(1), x.size(-1), "the bias");
  node.setOutput(b.cast(b.create<nn::GeluOp>(b.add(b.widen(x), b.widen(bias))),
                        x.elementType()));
}

static void convertFastGelu(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0);
  node.setOutput(b.cast(approximateGelu(b, addInput(node, b, b.widen(x), 1)),
                        x.elementType()));
}

static void convertQuickGelu(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0);
  node.setOutput(b.cast(Activation::named("Swish").apply(
                            b, b.widen(x), node.real("alpha", 1.702F), 0),
                        x.elementType()));
}

static double epsilonOf(Node &node) {
  float epsilon = node.real("epsilon", 1e-12F);
  if (epsilon < 0)
    refuse("epsilon is {0:e}, but must not be negative", epsilon);
  return epsilon;
}

Tensor normalizeByRms(GraphBuilder &b, Tensor x, double epsilon) {
  return b.mul(x,
               b.inverseDeviation(b.mean(b.mul(x, x), x.rank() - 1), epsilon));
}

/// Normalizes the last axis, and scales it by `gamma`.
static Tensor normalizeRows(Node &node, GraphBuilder &b, Tensor x, Tensor gamma,
                            bool isCentered) {
  double epsilon = epsilonOf(node);
  Axes last{x.rank() - 1};
  Tensor y = isCentered ? b.create<nn::NormalizeOp>(x, last, APFloat(epsilon))
                        : normalizeByRms(b, x, epsilon);
  return b.mul(y, b.requireLength(b.widen(gamma), x.size(-1), "gamma"));
}

template <bool IsCentered>
static void convertSkipNormalization(Node &node, GraphBuilder &b) {
  Tensor input = node.floatInput(0, /*minRank=*/1);
  node.input(1);
  Tensor sum = addInput(node, b, addInput(node, b, b.widen(input), 1),
                        IsCentered ? 4 : 3);
  Tensor y = normalizeRows(node, b, sum, node.floatInput(2), IsCentered);
  node.setOutput(
      b.cast(IsCentered ? addInput(node, b, y, 3) : y, input.elementType()));
  node.setOutput(b.cast(sum, input.elementType()), 3);
  if (!node.wantsOutput(1) && !node.wantsOutput(2))
    return;
  Axes last{sum.rank() - 1};
  Tensor mean = b.mean(sum, last);
  if (!IsCentered)
    mean = b.fullLike(mean, 0);
  Tensor centered = b.sub(sum, mean),
         variance = b.mean(b.mul(centered, centered), last);
  node.setOutput(b.cast(mean, b.floatType()), 1);
  node.setOutput(
      b.cast(b.inverseDeviation(variance, epsilonOf(node)), b.floatType()), 2);
}

/// The quantized form has a scale and a zero point for each of its tables and
/// for gamma and beta, where the other has position_ids.
template <bool IsQuantized>
static void convertEmbedLayerNormalization(Node &node, GraphBuilder &b) {
  node.strictFlag("mask_index_type"); // the lengths are given either way
  Tensor words = node.input(0), segments = node.optionalInput(1),
         mask = node.optionalInput(7),
         positions = IsQuantized ? Tensor() : node.optionalInput(8);
  b.require(words.rank() == 2, "input_ids has shape {}, but needs two axes",
            {words.shape()});
  auto stored = [&](size_t number) {
    return IsQuantized ? node.input(number) : node.floatInput(number);
  };
  auto valuesOf = [&](size_t number, Tensor part) {
    return IsQuantized
               ? dequantizedWhole(node, b, part, number + 6, number + 11)
               : b.widen(part);
  };
  auto embed = [&](size_t number, Tensor indices) {
    Tensor table = stored(number);
    b.require(table.rank() == 2,
              "an embedding has shape {}, but needs two axes", {table.shape()});
    table = b.requireSize(table, 1, stored(2).size(1), "an embedding");
    requireBelow(b, indices, table.size(0), "an id");
    indices = b.broadcastOnto(indices, words.shape(), "a tensor of ids");
    return valuesOf(number, b.gather(table, indices, 0));
  };
  Tensor sum = embed(2, words);
  sum = b.add(sum, embed(3, positions ? positions : b.iota(words.size(1))));
  if (segments || node.optionalInput(4))
    sum = b.add(sum, embed(4, segments ? segments : b.index(0)));
  Tensor y =
      normalizeRows(node, b, sum, valuesOf(5, stored(5)), /*isCentered=*/true);
  y = b.add(y, b.requireLength(valuesOf(6, stored(6)), y.size(-1), "beta"));
  Type type = node.input(IsQuantized ? 8 : 2).elementType();
  node.setOutput(b.cast(y, type));
  mask = mask ? b.equal(b.requireShape(mask, words.shape(), "the mask"), 1.0)
              : b.full(words.shape(), b.boolType(), 0);
  node.setOutput(b.flatten(b.sum(b.cast(mask, b.int32Type()), 1)), 1);
  node.setOutput(b.cast(sum, type), 2);
}

static void convertFusedMatMul(Node &node, GraphBuilder &b) {
  auto operand = [&](size_t number, StringRef batchFlag, StringRef flag) {
    Tensor x = node.floatInput(number);
    bool movesBatch = node.flag(batchFlag), isTransposed = node.flag(flag);
    if (movesBatch && x.rank() < 3)
      refuse("{0} needs a batch, but the shape is {1}", batchFlag,
             toString(x.shape()));
    if (x.rank() < 2)
      return b.widen(x);
    x = movesBatch ? b.moveAxis(x, 0, x.rank() - 2) : x;
    return b.widen(isTransposed ? b.moveAxis(x, x.rank() - 1, x.rank() - 2)
                                : x);
  };
  Tensor lhs = operand(0, "transBatchA", "transA"),
         rhs = operand(1, "transBatchB", "transB");
  node.setOutput(b.cast(b.mul(matMul(b, lhs, rhs), node.real("alpha", 1)),
                        node.input(0).elementType()));
}

/// `parameters` replace the defaults of the function that the node names.
static void setActivated(Node &node, GraphBuilder &b, Tensor x,
                         ArrayRef<float> parameters) {
  StringRef name = node.has("activation") ? node.text("activation") : "";
  if (parameters.size() > 2)
    refuse("activation_params has {0} entries, but may have two",
           parameters.size());
  if (name == "Clip" && parameters.size() == 2) {
    x = b.clamp(x, parameters[0], parameters[1]);
  } else if (name == "Selu") {
    x = b.mul(
        Activation::named("Elu").apply(b, x, node.real("activation_alpha"), 0),
        node.real("activation_gamma"));
  } else if (!name.empty()) {
    Activation activation = Activation::named(name);
    llvm::copy(parameters, activation.defaults.begin());
    x = activation.apply(b, x, activation.defaults[0], activation.defaults[1]);
  }
  node.setOutput(b.cast(x, node.input(0).elementType()));
}

static void convertFusedConv(Node &node, GraphBuilder &b) {
  Tensor y = node.convertAs(
      "Conv", 11, {node.input(0), node.input(1), node.optionalInput(2)});
  setActivated(node, b, addInput(node, b, b.widen(y), 3),
               node.reals("activation_params"));
}

static void convertFusedGemm(Node &node, GraphBuilder &b) {
  Tensor y = node.convertAs(
      "Gemm", 13, {node.floatInput(0), node.input(1), node.optionalInput(2)});
  SmallVector<float> parameters;
  if (node.has("activation_alpha") || node.has("activation_beta"))
    parameters.push_back(node.real("activation_alpha"));
  if (node.has("activation_beta"))
    parameters.push_back(node.real("activation_beta"));
  setActivated(node, b, b.widen(y), parameters);
}

void registerMicrosoftFused(Registry &registry) {
  registry.add("com.microsoft.BiasGelu", 1, convertBiasGelu);
  registry.add("com.microsoft.EmbedLayerNormalization", 1,
               convertEmbedLayerNormalization<false>);
  registry.add("com.microsoft.FastGelu", 1, convertFastGelu);
  registry.add("com.microsoft.FusedConv", 1, convertFusedConv);
  registry.add("com.microsoft.FusedGemm", 1, convertFusedGemm);
  registry.add("com.microsoft.FusedMatMul", 1, convertFusedMatMul);
  registry.add("com.microsoft.QEmbedLayerNormalization", 1,
               convertEmbedLayerNormalization<true>);
  registry.add("com.microsoft.QuickGelu", 1, convertQuickGelu);
  registry.add("com.microsoft.SkipLayerNormalization", 1,
               convertSkipNormalization<true>);
  registry.add("com.microsoft.SkipSimplifiedLayerNormalization", 1,
               convertSkipNormalization<false>);
  registry.add("com.microsoft.TransposeMatMul", 1, convertFusedMatMul);
}

} // namespace oc::frontend

#include "frontend/ops/microsoft/ExpertWeights.h"

#include "dialects/nn/Queries.h"
#include "frontend/builder/SmallTypes.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Matrices.h"
#include "frontend/ops/Quantization.h"
#include "frontend/ops/microsoft/Packed.h"

namespace oc::frontend {

/// The numbers of the first projection's inputs. Those of the others follow.
constexpr size_t firstStack = 2, firstZeros = 11, firstFactors = 15;

static std::string nameOfInput(size_t projection, StringRef part) {
  return llvm::formatv("fc{0}_{1}", projection + 1, part);
}

void ExpertWeights::readForm() {
  StringRef name = node.choice("quant_type", {"int", "fp4", "nvfp4", "fp8"});
  form = name == "int"   ? Form::Integers
         : name == "fp8" ? Form::Float8
                         : Form::Float4;
  int64_t usual = node.integer("expert_weight_bits", 4),
          order = integerIn(node, "weights_prepacked", -1, 1, -1);
  for (auto [projection, own] : llvm::enumerate(bits)) {
    own = node.integer(nameOfInput(projection, "expert_weight_bits"), usual);
    if (!llvm::is_contained({2, 3, 4, 8}, own))
      refuse("the experts have {0} bits, but must have 2, 3, 4 or 8", own);
  }
  if (node.integer("block_size", 0) > 0)
    block = readBlockSize(node);
  allowsBytes = node.integer("accuracy_level", 0) == byteAccuracy;
  isSwapped = form == Form::Integers && order == 1;
  if (form == Form::Float8)
    bits.fill(8);
  if (form == Form::Float4) {
    bits.fill(4);
    block = name == "fp4" ? 32 : 16;
    isSwapped = name == "fp4" || order != 1;
  }
}

ExpertWeights::ExpertWeights(Node &node, GraphBuilder &b, Tensor input,
                             bool isFused)
    : node(node), b(b), isFused(isFused) {
  bool isQuantized = node.type() == "QMoE";
  if (isQuantized)
    readForm();
  for (auto [projection, stack] : llvm::enumerate(stacks)) {
    size_t number = firstStack + projection * (isQuantized ? 3 : 2);
    if (projection == 2 && !node.optionalInput(number))
      break;
    stack = form == Form::Floats || form == Form::Float8
                ? node.input(number)
                : bytesInput(node, b, number);
    if (form == Form::Floats)
      GraphBuilder::requireSameType(input, stack);
    b.require(stack.rank() == 3, "{} has shape {}, but needs three axes",
              {nameOfInput(projection, "experts_weights"), stack.shape()});
    if (isQuantized && !stack.type().hasStaticShape())
      refuse("quantized experts have shape {0}, which must be fixed",
             toString(stack.shape()));
  }
  experts = stacks[0].size(0);
  width = input.size(-1);
  if (!width.isConstant())
    width = stacks[isSwapped || form == Form::Float4 ? 0 : 1].size(1);
  b.require(nn::isLess(0, width), "the input has no columns");
  inner = width == stacks[1].size(1)
              ? nn::floorDiv(stacks[1].size(2) * 8, bits[1])
              : stacks[1].size(1);
  b.require(nn::isLess(0, inner), "the experts have no inner columns");

  // By default the order is each provider's own. CUDA takes only halves, and
  // its order comes with the swapped shape.
  if (form == Form::Integers && node.integer("weights_prepacked", -1) == -1 &&
      !input.elementType().isF32())
    isSwapped = llvm::any_of(llvm::seq<size_t>(2), [&](size_t projection) {
      return stacks[projection].shape() != storedShape(projection, false);
    });
}

Dim ExpertWeights::depthOf(size_t projection) const {
  return projection == 1 ? inner : width;
}

Dim ExpertWeights::columnsOf(size_t projection) const {
  return projection == 1 ? width : inner * (projection == 0 && isFused ? 2 : 1);
}

Shape ExpertWeights::storedShape(size_t projection, bool swapped) const {
  Shape shape{experts, columnsOf(projection), depthOf(projection)};
  if (swapped)
    std::swap(shape[1], shape[2]);
  shape[2] = nn::ceilDiv(shape[2] * bits[projection], 8);
  return shape;
}

ExpertWeights::Stored ExpertWeights::readStored(size_t projection) {
  // The swapped shape alone does not change the order of the elements.
  Stored stored{stacks[projection]};
  Shape shape = storedShape(projection, false);
  if (stored.weights.shape() == storedShape(projection, true) &&
      stored.weights.numElements() == nn::product(shape))
    stored.weights = b.reshape(stored.weights, shape);
  stored.weights = b.requireShape(stored.weights, shape,
                                  nameOfInput(projection, "experts_weights"));
  if (form == Form::Floats)
    return stored;

  auto input = [&](size_t number, ArrayRef<Dim> inner, StringRef part) {
    return b.requireShape(node.input(number), nn::join(experts, inner),
                          nameOfInput(projection, part));
  };
  bool hasZeros = bool(node.optionalInput(firstZeros + projection));
  if (hasZeros && form != Form::Integers)
    refuse("experts of floats have no zero points");
  if (form == Form::Float4 || (form == Form::Float8 && !block)) {
    if (projection == 2)
      refuse("fc3 cannot have a global scale, which this quant_type needs");
    stored.factors = b.cast(
        input(firstFactors + projection, {}, "global_scale"), b.floatType());
  }
  if (form == Form::Float8 && !block)
    return stored;

  size_t scalesInput = firstStack + 3 * projection + 1;
  Dim columns = columnsOf(projection),
      blocks = block ? nn::ceilDiv(depthOf(projection), block) : 1;
  Shape scales{form == Form::Float8 ? nn::ceilDiv(columns, block) : columns};
  if (form != Form::Integers || node.input(scalesInput).rank() != 2)
    scales.push_back(blocks);
  stored.scales = input(scalesInput, scales, "scales");
  if (form != Form::Float4)
    refuseDoubles(node.floatInput(scalesInput));
  if (hasZeros) {
    bytesInput(node, b, firstZeros + projection);
    if (!block)
      scales = {columns};
    scales.back() = nn::ceilDiv(scales.back() * bits[projection], 8);
    stored.zeros = input(firstZeros + projection, scales, "zero_points");
  }
  return stored;
}

/// The first `count` codes on the last axis of `bytes`, which may straddle two.
static Tensor readCodes(GraphBuilder &b, Tensor bytes, int64_t bits,
                        const Dim &count) {
  int64_t last = bytes.rank() - 1;
  if (8 % bits == 0)
    return b.slice(unpackFields(b, bytes, bits), last, 0, count);
  Shape shape = nn::join(ArrayRef(bytes.shape()).drop_back(), count);
  Tensor digits = b.reshape(readCodes(b, bytes, 1, count * bits),
                            nn::join(shape, Dim(bits)));
  return b.reshape(packFields(b, digits, 1, b.uint8Type()), shape);
}

static ExpertProduct productOfBlocks(GraphBuilder &b,
                                     const nn::BlockWeights &weights,
                                     bool allowsBytes) {
  return [&b, weights, allowsBytes](Tensor rows, const Dim &expert) {
    return weights.pick(b, expert).multiply(b, rows, allowsBytes);
  };
}

/// `stack` is `[experts, columns, depth]`.
static ExpertProduct productOfFloats(GraphBuilder &b, Tensor stack) {
  return [&b, stack](Tensor rows, const Dim &expert) {
    return matMul(b, rows,
                  b.widen(b.pick(b.transpose(stack, {0, 2, 1}), 0, expert)));
  };
}

ExpertProduct ExpertWeights::prepareIntegers(size_t projection,
                                             const Stored &stored) {
  auto [bytes, scales, zeros, factors] = stored;
  int64_t own = bits[projection], held = llvm::PowerOf2Ceil(own), rows = block;
  Dim depth = depthOf(projection);
  bool hasBlocks = block && scales.rank() == 3;
  if (!hasBlocks) {
    scales = b.reshape(scales, {scales.size(0), scales.size(1), 1});
    rows = llvm::alignTo(depth.getOffset(), nn::BlockMatMulOp::blockUnit);
  }
  zeros =
      zeros
          ? b.reshape(readCodes(b, zeros, own, scales.size(hasBlocks ? 2 : 1)),
                      scales.shape())
          : b.full(scales.shape(), b.uint8Type(), 1 << (own - 1));
  if (isSwapped)
    bytes = undoCudaOrder(b, bytes, own, CudaOrder::Sm80);
  if (held != own)
    bytes = packFields(b, readCodes(b, bytes, own, depth), held, b.uint8Type());
  return productOfBlocks(b, packBlocks(b, bytes, scales, zeros, held, rows),
                         allowsBytes && hasBlocks);
}

ExpertProduct ExpertWeights::prepareFloat4(size_t projection,
                                           const Stored &stored) {
  Dim depth = depthOf(projection), columns = columnsOf(projection),
      count = stored.weights.size(0);
  Tensor codes = unpackFields(b, stored.weights, 4);
  b.require(nn::isEqual(codes.size(2), depth),
            "{} floats of 4 bits do not fill whole bytes", {depth});
  if (isSwapped)
    codes = b.transpose(b.reshape(codes, {count, depth, columns}), {0, 2, 1});
  Tensor scales = b.mul(convertType(b, stored.scales, b.floatType()),
                        b.alongAxis(stored.factors, 0, 3));
  return productOfBlocks(b, packFloat4(b, codes, scales, block), allowsBytes);
}

ExpertProduct ExpertWeights::prepareFloat8(size_t projection,
                                           const Stored &stored) {
  Tensor scales = block ? spreadBlocks(b, b.widen(stored.scales), 1, block,
                                       columnsOf(projection))
                        : b.alongAxis(stored.factors, 0, 3);
  if (block)
    scales = spreadBlocks(b, scales, 2, block, depthOf(projection));
  return productOfFloats(b, b.mul(decodeFloat8(b, stored.weights), scales));
}

ExpertProduct ExpertWeights::prepare(size_t projection, const Stored &stored) {
  switch (form) {
  case Form::Floats:
    return productOfFloats(b, stored.weights);
  case Form::Integers:
    return prepareIntegers(projection, stored);
  case Form::Float4:
    return prepareFloat4(projection, stored);
  case Form::Float8:
    return prepareFloat8(projection, stored);
  }
  llvm_unreachable("all forms are handled");
}

ExpertProduct ExpertWeights::read(size_t projection) {
  Stored all = readStored(projection);
  // Weights are rearranged once, and what a call gives only if it is chosen.
  ExpertProduct product = [this, projection, all](Tensor rows,
                                                  const Dim &expert) {
    Stored one = all;
    for (Tensor *x : {&one.weights, &one.scales, &one.zeros, &one.factors})
      *x = *x ? b.slice(*x, 0, expert, 1) : Tensor();
    return prepare(projection, one)(rows, 0);
  };
  if (form == Form::Floats ||
      nn::stripViews(all.weights).getDefiningOp<nn::ConstantOp>())
    product = prepare(projection, all);

  size_t stride = form == Form::Floats ? 2 : 3,
         number = firstStack + stride * (projection + 1) - 1;
  if (!node.optionalInput(number))
    return product;
  Tensor bias =
      b.requireShape(node.floatInput(number), {experts, columnsOf(projection)},
                     nameOfInput(projection, "experts_bias"));
  return [this, product, bias](Tensor rows, const Dim &expert) {
    Tensor y = product(rows, expert);
    return b.add(y, b.cast(b.pick(bias, 0, expert), y.elementType()));
  };
}

} // namespace oc::frontend

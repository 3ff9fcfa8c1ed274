// ONNX Runtime's operators on weights that are quantized in blocks, and packed
// several to a byte.

#include "frontend/ops/microsoft/Packed.h"

#include "frontend/builder/SmallTypes.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Matrices.h"
#include "frontend/ops/microsoft/Quantized.h"

namespace oc::frontend {

int64_t readBits(Node &node) {
  int64_t bits = node.integer("bits", 4);
  if (!llvm::is_contained({2, 4, 8}, bits))
    refuse("bits is {0}, but must be 2, 4 or 8", bits);
  return bits;
}

int64_t readBlockSize(Node &node, std::optional<int64_t> fallback) {
  int64_t block = integerIn(node, "block_size", 16, INT32_MAX, fallback);
  if (!llvm::isPowerOf2_64(block))
    refuse("block_size is {0}, but must be a power of two", block);
  return block;
}

Tensor bytesInput(Node &node, GraphBuilder &b, size_t number) {
  Tensor bytes = node.input(number);
  if (bytes.elementType() != b.uint8Type())
    refuse("input {0} has type {1}, but must be unsigned bytes", number,
           bytes.elementType());
  return bytes;
}

void refuseDoubles(Tensor x) {
  if (x && x.elementType().isF64())
    refuse("an input has type f64, but must have at most 32 bits");
}

/// Each four words hold a run of a column's codes. A word has every fourth pair
/// of the run: first their first codes, and then their second ones. For SM80,
/// some adjacent columns also take turns, with 64 rows each.
Tensor undoCudaOrder(GraphBuilder &b, Tensor bytes, int64_t bits,
                     CudaOrder order) {
  bool takesTurns = order == CudaOrder::Sm80;
  int64_t pairs = 16 / bits, run = 8 * pairs, columns = takesTurns ? pairs : 1,
          turn = takesTurns ? 64 : run;
  if (16 % bits)
    refuse("weights of {0} bits cannot be prepacked", bits);
  Tensor codes = unpackFields(b, bytes, bits);
  Dim depth = codes.size(-1),
      all = nn::product(ArrayRef(bytes.shape()).drop_back());
  b.require(nn::isEqual(nn::mod(depth, turn), 0) *
                nn::isEqual(nn::mod(codes.size(-2), columns), 0),
            "prepacked weights have {} rows and {} columns, but need multiples "
            "of {} and {}",
            {depth, codes.size(-2), Dim(turn), Dim(columns)});
  Tensor split =
      b.reshape(codes, {nn::floorDiv(all, columns), nn::floorDiv(depth, turn),
                        columns, turn / run, 4, 2, pairs});
  codes = b.reshape(b.transpose(split, {0, 2, 1, 3, 6, 4, 5}), codes.shape());
  return packFields(b, codes, bits, b.uint8Type());
}

nn::BlockWeights packBlocks(GraphBuilder &b, Tensor bytes, Tensor scales,
                            Tensor zeros, int64_t bits, int64_t block) {
  bytes = b.pad(bytes, bytes.rank() - 1, 0,
                scales.size(-1) * (block * bits / 8) - bytes.size(-1));
  return nn::BlockWeights::pack(b, packFields(b, bytes, 8, b.int32Type()),
                                scales, zeros, bits);
}

nn::BlockWeights packFloat4(GraphBuilder &b, Tensor codes, Tensor scales,
                            int64_t block) {
  // All its values are whole multiples of a half.
  constexpr double step = 0.5, zero = 128;
  Tensor values =
      decode(b, b.bitcast(codes, Float4E2M1FNType::get(b.getContext())));
  return packBlocks(b, b.cast(b.add(b.div(values, step), zero), b.uint8Type()),
                    b.mul(scales, step),
                    b.full(scales.shape(), b.uint8Type(), zero), 8, block);
}

Tensor decodeFloat8(GraphBuilder &b, Tensor weights) {
  if (!isa<Float8E4M3FNType>(weights.elementType()))
    refuse("the weights have type {0}, but must have f8E4M3FN",
           weights.elementType());
  return decode(b, weights);
}

/// What the codes of bitsandbytes' two formats stand for: a small float, and
/// quantiles of the normal distribution.
constexpr double bnbLevels[2][16] = {
    {0, 1. / 192, 2. / 3, 1, 1. / 3, 1. / 2, 1. / 6, 1. / 4, -0., -1. / 192,
     -2. / 3, -1, -1. / 3, -1. / 2, -1. / 6, -1. / 4},
    {-1, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453,
     -0.28444138169288635, -0.18477343022823334, -0.09105003625154495, 0,
     0.07958029955625534, 0.16093020141124725, 0.24611230194568634,
     0.33791524171829224, 0.44070982933044434, 0.5626170039176941,
     0.7229568362236023, 1}};

/// The blocks run on from row to row, and a byte's high half comes first.
static void convertMatMulBnb4(Node &node, GraphBuilder &b) {
  node.ignore("training_mode"); // says only whether weights may be cached
  int64_t depth = integerIn(node, "K", 1, INT32_MAX),
          columns = integerIn(node, "N", 1, INT32_MAX),
          block = readBlockSize(node);
  Dim count = depth * columns;
  auto leading = [&](Tensor x, const Dim &length, StringRef what) {
    b.require(1 - nn::isLess(x.numElements(), length),
              "{} has shape {}, but needs {} elements",
              {what, x.shape(), length});
    return b.slice(b.flatten(x), 0, 0, length);
  };
  Tensor input = node.floatInput(0, /*minRank=*/1), x = b.widen(input),
         bytes = leading(bytesInput(node, b, 1), nn::ceilDiv(count, 2), "B"),
         scales =
             leading(node.floatInput(2), nn::ceilDiv(count, block), "absmax");
  Tensor codes = b.reverse(unpackFields(b, b.insertAxis(bytes, 1), 4), 1);
  Tensor levels =
      b.cast(b.reals(bnbLevels[integerIn(node, "quant_type", 0, 1)], Dim(16)),
             x.elementType());
  Tensor weights = b.mul(
      b.gather(levels, b.cast(leading(codes, count, "B"), b.int32Type()), 0),
      leading(b.repeatEach(b.widen(scales), 0, block), count, "absmax"));
  weights = b.reshape(weights, {columns, depth});
  if (node.flag("transB", true))
    weights = b.transpose(weights, {1, 0});
  node.setOutput(b.cast(matMul(b, x, weights), input.elementType()));
}

/// Gathers from a table of any type. A stored one of fewer than 8 bits is kept
/// packed, unless that would mix the slices that are gathered.
static Tensor gatherCodes(GraphBuilder &b, Tensor table, Tensor indices,
                          int64_t axis) {
  Type type = table.elementType();
  int64_t bits = type.getIntOrFloatBitWidth();
  if (bits > 4 || axis == table.rank() - 1 ||
      !table.getDefiningOp<nn::ConstantOp>())
    return b.gather(table, indices, axis);
  Tensor codes =
      b.both(b.bitcast(table, b.uint8Type()), double((1 << bits) - 1));
  codes = unpackFields(
      b, b.gather(packFields(b, codes, bits, b.uint8Type()), indices, axis),
      bits);
  return b.bitcast(b.slice(codes, codes.rank() - 1, 0, table.size(-1)), type);
}

/// Everything is gathered first, so only the chosen slices are dequantized. An
/// index that is out of range gives zeros.
static void convertGatherBlockQuantized(Node &node, GraphBuilder &b) {
  Tensor table = node.input(0), scales = node.floatInput(2),
         zeros = node.optionalInput(3);
  int64_t axis = node.axis("gather_axis", table, 0),
          blockAxis = node.axis("quantize_axis", table, 1);
  // Bytes hold several codes each, and the other types' elements are codes.
  bool isBytes = table.elementType() == b.uint8Type(),
       isReal = isa<FloatType>(table.elementType());
  if (!isBytes && !nn::isSmallType(table.elementType()))
    refuse("the data has type {0}, which is not quantized",
           table.elementType());
  if (isBytes && (blockAxis != table.rank() - 1 || axis == blockAxis))
    refuse("bytes must be quantized along their last axis, and gathered along "
           "another");
  if (isReal && zeros)
    refuse("data of type {0} has no zero points", table.elementType());
  int64_t bits = readBits(node), perElement = isBytes ? 8 / bits : 1;
  Dim length = table.size(blockAxis) * perElement,
      block = isReal && node.integer("block_size", 1) == 0
                  ? nn::max(length, 1)
                  : readBlockSize(node, 128);
  Shape blocks = table.shape();
  blocks[blockAxis] = nn::ceilDiv(length, block);
  scales = isReal ? b.broadcastOnto(scales, blocks, "scales")
                  : b.requireShape(scales, blocks, "scales");

  Tensor indices = node.input(1);
  if (!indices.elementType().isSignlessInteger() || indices.isBool())
    refuse("the indices have type {0}, but must be integers",
           indices.elementType());
  b.require(nn::max(nn::isLess(0, table.size(axis)),
                    nn::isEqual(indices.numElements(), 0)),
            "nothing can be gathered from shape {}", {table.shape()});
  indices = b.cast(indices, b.int64Type());
  indices = b.select(b.less(indices, 0.0),
                     b.add(indices, b.index(table.size(axis))), indices);
  auto gathered = [&](Tensor x, Tensor positions) {
    x = gatherCodes(b, x, positions, axis);
    return x.elementType() == b.uint8Type() ? unpackFields(b, x, bits)
                                            : decode(b, x);
  };
  auto perCode = [&](Tensor perBlock) {
    if (axis == blockAxis)
      return gathered(perBlock, b.div(indices, b.index(block)));
    int64_t along = blockAxis + (blockAxis > axis ? indices.rank() - 1 : 0);
    return b.slice(b.repeatEach(gathered(perBlock, indices), along, block),
                   along, 0, length);
  };
  Tensor codes = gathered(table, indices);
  if (zeros) {
    GraphBuilder::requireSameType(table, zeros);
    blocks[blockAxis] = nn::ceilDiv(blocks[blockAxis], perElement);
    zeros = perCode(b.requireShape(zeros, blocks, "zero_points"));
  } else if (isBytes) {
    zeros = b.fullLike(codes, 1 << (bits - 1));
  }
  Tensor factors = b.widen(perCode(scales));
  Tensor y =
      isReal ? b.mul(codes, factors) : dequantized(b, codes, factors, zeros);
  Tensor isValid =
      b.reshape(b.isInside(indices, table.size(axis)),
                nn::join(indices.shape(), Shape(table.rank() - 1 - axis, 1)));
  node.setOutput(b.cast(b.select(isValid, y, 0.0), scales.elementType()));
}

void registerMicrosoftPacked(Registry &registry) {
  registry.add("com.microsoft.GatherBlockQuantized", 1,
               convertGatherBlockQuantized,
               "As its schema says, an index out of range gives zeros.");
  registry.add("com.microsoft.MatMulBnb4", 1, convertMatMulBnb4,
               "The weights are stored as float32.");
}

} // namespace oc::frontend

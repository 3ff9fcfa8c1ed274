// The attention operators of ONNX Runtime's own domain.

#include "frontend/ops/Attention.h"

#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Matrices.h"
#include "frontend/ops/microsoft/Quantized.h"

namespace oc::frontend {

static std::optional<double> scaleOf(Node &node) {
  float scale = node.real("scale", 0);
  return scale == 0 ? std::nullopt : std::optional<double>(scale);
}

/// A mask is each sample's length, the ends and then the starts, or a flag for
/// each key or for each query and key.
static Tensor allowedKeys(GraphBuilder &b, AttentionBias &bias, Tensor mask) {
  mask = b.cast(mask, b.int64Type());
  Dim batch = bias.shape[0];
  if (mask.rank() == 2)
    mask = b.insertAxis(mask, 1);
  if (mask.rank() != 1)
    return b.insertAxis(b.less(0.0, mask), 1);
  b.require(nn::max(nn::isEqual(mask.size(0), batch),
                    nn::isEqual(mask.size(0), 2 * batch)),
            "a mask of length {} does not fit a batch of {}",
            {mask.size(0), batch});
  mask = b.pad(mask, 0, 0, batch);
  auto bounds = [&](const Dim &first) {
    return b.alongAxis(b.slice(mask, 0, first, batch), 0, 4);
  };
  return b.both(b.less(bias.keys(), bounds(0)),
                b.lessEqual(bounds(batch), bias.keys()));
}

/// Gives the first output of Attention or MultiHeadAttention, once they have
/// their heads. `past` of the keys come before the first query's own.
static Attended attendMasked(Node &node, GraphBuilder &b, Tensor query,
                             Tensor key, Tensor value, const Dim &past,
                             Tensor mask, Tensor addend) {
  AttentionBias bias(b, query, key);
  double penalty = node.real("mask_filter_value", -10000);
  if (mask)
    bias.allowOnly(allowedKeys(b, bias, mask), penalty);
  if (node.strictFlag("unidirectional")) {
    Tensor newest = b.add(bias.queries(), b.index(past));
    // The last query sees all keys, even if they outnumber the queries.
    if (past + query.size(2) != key.size(2))
      newest = b.select(b.equal(bias.queries(), b.index(query.size(2) - 1)),
                        b.index(key.size(2)), newest);
    bias.allowOnly(b.lessEqual(bias.keys(), newest));
  }
  if (addend)
    bias.add(addend);
  Attended result = attend(b, query, key, value, bias, scaleOf(node));
  node.setOutput(b.cast(mergeHeads(b, result.output), query.elementType()));
  return result;
}

/// The product of the input with `width` columns of the weights from `first`
/// on.
using Projection = function_ref<Tensor(const Dim &first, const Dim &width)>;

/// Self-attention on three projections, which have `total` columns together and
/// their bias in input 2.
static void attendProjected(Node &node, GraphBuilder &b, const Dim &total,
                            Projection project, Tensor mask, Tensor past,
                            Tensor addend) {
  node.ignore("rotary_embedding_dim");
  for (StringRef name : {"do_rotary", "past_present_share_buffer"})
    refuseFlag(node, name);
  Tensor bias = node.optionalInput(2);
  Shape widths = llvm::to_vector_of<Dim, 4>(node.integers("qkv_hidden_sizes"));
  if (widths.empty())
    widths.assign(3, nn::floorDiv(total, 3));
  if (widths.size() != 3 || llvm::any_of(widths, [](const Dim &width) {
        return width.bounds().low < 0;
      }))
    refuse("qkv_hidden_sizes is {0}, but must be three sizes",
           toString(widths));
  b.require(nn::isEqual(widths[0] + widths[1] + widths[2], total),
            "the weights have {} columns, but the projections have {}",
            {total, widths});
  Dim first = 0;
  Tensors parts;
  for (const Dim &width : widths) {
    Tensor y = project(first, width);
    if (bias)
      y = b.add(y, b.slice(b.requireLength(bias, total, "the bias"), 0, first,
                           width));
    parts.push_back(splitHeads(b, y, node.integer("num_heads")));
    first += width;
  }
  if (past) {
    b.require(past.rank() == 5 ? nn::isEqual(past.size(0), 2) : 0,
              "the past has shape {}, but needs five axes, the first of size 2",
              {past.shape()});
    for (int64_t i : {0, 1})
      parts[i + 1] = appendToPast(b, b.pick(past, 0, i), parts[i + 1]);
  }
  attendMasked(node, b, parts[0], parts[1], parts[2],
               parts[1].size(2) - parts[0].size(2), mask, addend);
  if (node.wantsOutput(1))
    node.setOutput(
        b.concat({b.insertAxis(parts[1], 0), b.insertAxis(parts[2], 0)}, 0), 1);
}

static void requireProjectable(GraphBuilder &b, Tensor x, Tensor weights) {
  b.require(
      x.rank() == 3 && weights.rank() == 2,
      "an input of shape {} and weights of shape {} need three axes and two",
      {x.shape(), weights.shape()});
}

static void convertProjectedAttention(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0), weights = node.floatInput(1);
  requireProjectable(b, x, weights);
  auto project = [&](const Dim &first, const Dim &width) {
    return matMul(b, x, b.slice(weights, 1, first, width));
  };
  attendProjected(node, b, weights.size(1), project, node.optionalInput(3),
                  node.optionalInput(4), node.optionalInput(5));
}

/// One product serves all three, since each would sum the input's rows again.
static void convertQAttention(Node &node, GraphBuilder &b) {
  requireProjectable(b, node.input(0), node.input(1));
  Tensor x = dequantizedWhole(node, b, node.input(0), 3, 6),
         scale = node.floatInput(4),
         weights = dequantized(b, node.input(1), scale, node.optionalInput(7));
  Tensor all = b.cast(matMul(b, x, weights), scale.elementType());
  auto project = [&](const Dim &first, const Dim &width) {
    return b.slice(all, 2, first, width);
  };
  attendProjected(node, b, weights.size(1), project, node.optionalInput(5),
                  node.optionalInput(8), /*addend=*/{});
}

/// MultiHeadAttention's query, key and value. All three, or the last two, may
/// be packed as `[batch, sequence, heads, 3 or 2, size]`.
static Tensors unpackedInputs(Node &node, GraphBuilder &b) {
  Tensors parts;
  while (parts.size() < 3) {
    Tensor x = node.floatInput(parts.size(), /*minRank=*/3);
    if (x.rank() != 5) {
      parts.push_back(x);
      continue;
    }
    int64_t count = 3 - std::ssize(parts);
    x = b.requireSize(x, 3, count, "a packed input");
    for (int64_t part : axisRange(0, count))
      parts.push_back(b.reshape(b.pick(x, 3, part),
                                {x.size(0), x.size(1), x.size(2) * x.size(4)}));
  }
  return parts;
}

/// Each sample's past, where `beams` gives for `[batch, beam, position]` the
/// beam that holds it.
static Tensor followBeams(GraphBuilder &b, Tensor past, Tensor beams) {
  b.require(
      beams.rank() == 3
          ? nn::isEqual(beams.size(0) * beams.size(1), past.size(0)) *
                (1 - nn::isLess(beams.size(2), past.size(2)))
          : 0,
      "cache_indirection has shape {}, which does not fit a past of shape {}",
      {beams.shape(), past.shape()});
  beams = requireBelow(b, b.slice(beams, 2, 0, past.size(2)), beams.size(1),
                       "cache_indirection");
  Tensor samples = b.add(
      beams, b.mul(b.positions(beams.shape(), 0), b.index(beams.size(1))));
  Shape shape(ArrayRef(past.shape()).drop_back());
  return b.gather(past,
                  {b.reshape(samples, {shape[0], 1, shape[2]}),
                   b.positions(shape, 1), b.positions(shape, 2)},
                  0);
}

/// All keys or values up to the `fresh` ones, which also go to that `output`.
/// With `used`, the past is a buffer that keeps its size and has so many rows.
static Tensor extendPast(Node &node, GraphBuilder &b, Tensor past, Tensor fresh,
                         const std::optional<Dim> &used, size_t output) {
  Tensor beams = node.optionalInput(9);
  if (!past || !used) {
    Tensor all = appendToPast(b, past, fresh);
    node.setOutput(all, output);
    return all;
  }
  Dim end = *used + fresh.size(2), spare = past.size(2) - end;
  b.require(nn::isLess(-1, spare), "{} rows do not fit a past of shape {}",
            {end, past.shape()});
  Tensor earlier = b.slice(past, 2, 0, *used),
         all = appendToPast(b, earlier, fresh),
         rest = b.slice(past, 2, end, nn::max(spare, 0));
  node.setOutput(
      b.slice(appendToPast(b, all,
                           b.requireShape(rest,
                                          {all.size(0), all.size(1),
                                           rest.size(2), all.size(3)},
                                          "the past")),
              2, 0, past.size(2)),
      output);
  return beams ? appendToPast(b, followBeams(b, earlier, beams), fresh) : all;
}

static void convertMultiHeadAttention(Node &node, GraphBuilder &b) {
  Tensors parts = unpackedInputs(node, b);
  Shape widths = llvm::map_to_vector<4>(parts, [](Tensor part) {
    return part.rank() == 4 ? part.size(1) * part.size(3) : part.size(2);
  });
  Tensor bias = node.optionalInput(3);
  if (bias)
    bias = b.requireLength(bias, widths[0] + widths[1] + widths[2], "the bias");
  Dim start = 0;
  for (auto [number, part, width] : llvm::enumerate(parts, widths)) {
    // Keys and values that come with heads have had their bias.
    if (bias && part.rank() == 3)
      part = b.add(part, b.slice(bias, 0, start, width));
    start += width;
    if (part.rank() != 4 || number == 0)
      part = splitHeads(b, part, node.integer("num_heads"));
  }
  auto [pastKey, pastValue] = pastInputs(node, 6);
  std::optional<Dim> used;
  if (Tensor given = node.optionalInput(8))
    used = b.readShape(b.requireScalar(given, "past_sequence_length")).front();
  Tensor query = parts[0],
         key = extendPast(node, b, pastKey, parts[1], used, 1),
         value = extendPast(node, b, pastValue, parts[2], used, 2),
         mask = node.optionalInput(4);
  if (mask && mask.rank() > 1)
    mask = b.requireSize(mask, mask.rank() - 1, key.size(2), "the mask");
  Attended result =
      attendMasked(node, b, query, key, value, key.size(2) - parts[1].size(2),
                   mask, node.optionalInput(5));
  node.setOutput(b.cast(result.biasedScores, query.elementType()), 3);
}

void registerMicrosoftAttention(Registry &registry) {
  registry.add("com.microsoft.Attention", 1, convertProjectedAttention,
               "As on ONNX Runtime's CPU, rotary embedding and a shared buffer "
               "are refused.");
  registry.add("com.microsoft.MultiHeadAttention", 1,
               convertMultiHeadAttention);
  registry.add("com.microsoft.QAttention", 1, convertQAttention,
               "As on ONNX Runtime's CPU, rotary embedding and a shared buffer "
               "are refused.");
}

} // namespace oc::frontend

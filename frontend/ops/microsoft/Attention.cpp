// The attention operators of ONNX Runtime's own domain.

#include "frontend/ops/Attention.h"

#include "frontend/Registry.h"
#include "frontend/ops/Matrices.h"

namespace oc::frontend {

static void refuseFlag(Node &node, StringRef name) {
  if (node.integer(name, 0) > 0)
    refuse("{0} is not supported", name);
}

static std::optional<double> scaleOf(Node &node) {
  float scale = node.real("scale", 0);
  return scale == 0 ? std::nullopt : std::optional<double>(scale);
}

/// A mask is each sample's length, the ends and then the starts, or a flag for
/// each key or for each query and key.
static Tensor allowedKeys(Builder &b, AttentionBias &bias, Tensor mask) {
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

/// What Attention and MultiHeadAttention share, once they have their heads.
static Tensor attendMasked(Node &node, Builder &b, Tensor query, Tensor key,
                           Tensor value, Tensor mask, Tensor addend) {
  AttentionBias bias(b, query, key);
  double penalty = node.real("mask_filter_value", -10000);
  if (mask)
    bias.allowOnly(allowedKeys(b, bias, mask), penalty);
  if (node.flag("unidirectional"))
    bias.allowOnly(
        b.lessEqual(bias.keys(), b.add(bias.queries(),
                                       b.index(key.size(2) - query.size(2)))));
  if (addend)
    bias.add(addend);
  return b.cast(
      mergeHeads(b, attend(b, query, key, value, bias, scaleOf(node)).output),
      query.elementType());
}

static void convertProjectedAttention(Node &node, Builder &b) {
  for (StringRef name :
       {"do_rotary", "past_present_share_buffer", "rotary_embedding_dim"})
    refuseFlag(node, name);
  Tensor x = node.floatInput(0, 3), weights = node.floatInput(1, 2),
         bias = node.optionalInput(2), past = node.optionalInput(4);
  Shape widths = llvm::to_vector_of<Dim, 4>(node.integers("qkv_hidden_sizes"));
  if (widths.empty())
    widths.assign(3, nn::floorDiv(weights.size(1), 3));
  if (widths.size() != 3 || llvm::any_of(widths, [](const Dim &width) {
        return width.bounds().low < 0;
      }))
    refuse("qkv_hidden_sizes is {0}, but must be three sizes",
           toString(widths));
  Dim total = widths[0] + widths[1] + widths[2], first = 0;
  weights = b.requireShape(weights, {x.size(2), total}, "the weights");
  Tensors parts;
  for (const Dim &width : widths) {
    Tensor y = matMul(b, x, b.slice(weights, 1, first, width));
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
  node.setOutput(attendMasked(node, b, parts[0], parts[1], parts[2],
                              node.optionalInput(3), node.optionalInput(5)));
  if (node.wantsOutput(1))
    node.setOutput(
        b.concat({b.insertAxis(parts[1], 0), b.insertAxis(parts[2], 0)}, 0), 1);
}

static void convertMultiHeadAttention(Node &node, Builder &b) {
  Tensors parts{node.floatInput(0, 3), node.floatInput(1, 3),
                node.floatInput(2, 3)};
  Tensor bias = node.optionalInput(3);
  Dim first = 0;
  for (auto [number, part] : llvm::enumerate(parts)) {
    // Keys and values that come with heads have had their bias.
    Dim width = part.rank() == 4 ? part.size(1) * part.size(3) : part.size(2);
    if (bias && part.rank() == 3) {
      b.require(bias.rank() == 1 ? nn::isLess(first + width, bias.size(0) + 1)
                                 : 0,
                "the bias has shape {}, which is too short", {bias.shape()});
      part = b.add(part, b.slice(bias, 0, first, width));
    }
    first += width;
    if (part.rank() != 4 || number == 0)
      part = splitHeads(b, part, node.integer("num_heads"));
    if (number > 0)
      node.setOutput(
          part = appendToPast(b, node.optionalInput(5 + number), part), number);
  }
  node.setOutput(attendMasked(node, b, parts[0], parts[1], parts[2],
                              node.optionalInput(4), node.optionalInput(5)));
}

/// Puts each sample's `fresh` rows after its `used` rows of the past, and zeros
/// after them.
static Tensor extendCache(Builder &b, Tensor past, Tensor fresh, Tensor used,
                          const Dim &length) {
  Shape shape{fresh.size(0), fresh.size(1), length};
  Tensor places = b.sub(b.positions(shape, 2), b.alongAxis(used, 0, 3));
  Tensor added = b.gather(
      fresh, {b.positions(shape, 0), b.positions(shape, 1), places}, 0);
  added =
      b.select(b.insertAxis(b.isInside(places, fresh.size(2)), 3), added, 0.0);
  if (!past)
    return added;
  past = b.requireShape(past, {shape[0], shape[1], past.size(2), fresh.size(3)},
                        "the past");
  return b.select(b.insertAxis(b.less(places, 0.0), 3),
                  b.pad(past, 2, 0, length - past.size(2)), added);
}

static void convertGroupQueryAttention(Node &node, Builder &b) {
  for (StringRef name : {"smooth_softmax", "qk_output"})
    refuseFlag(node, name);
  int64_t heads = node.integer("num_heads"),
          keyHeads = node.integer("kv_num_heads");
  Tensor query, key, value;
  if (node.optionalInput(1)) {
    query = splitHeads(b, node.floatInput(0), heads);
    key = splitHeads(b, node.floatInput(1), keyHeads);
    value = splitHeads(b, node.floatInput(2), keyHeads);
  } else {
    if (std::min(heads, keyHeads) < 1 || std::max(heads, keyHeads) > INT32_MAX)
      refuse("{0} and {1} are no numbers of heads", heads, keyHeads);
    Tensor all = splitHeads(b, node.floatInput(0), heads + 2 * keyHeads);
    query = b.slice(all, 1, 0, heads);
    key = b.slice(all, 1, heads, keyHeads);
    value = b.slice(all, 1, heads + keyHeads, keyHeads);
  }
  Dim batch = query.size(0), count = query.size(2),
      total = b.readInteger(node.input(6), "total_sequence_length");
  b.require(nn::isLess(0, count) * nn::isLess(count, total + 1),
            "{} new tokens do not fit a total of {}", {count, total});
  Tensor pastKey = node.optionalInput(3) ? node.floatInput(3, 4) : Tensor();
  Dim length = nn::max(total, pastKey ? pastKey.size(2) : 0);

  // In a first prompt, the lengths tell only where the padding starts.
  Tensor last =
      b.cast(b.requireLength(b.flatten(node.input(5)), batch, "seqlens_k"),
             b.int64Type());
  b.requireIndices(last, length);
  Tensor used = b.select(b.equal(b.index(count), b.index(total)), 0.0,
                         b.max(b.sub(last, b.index(count - 1)), 0.0));
  Tensor positions = b.add(b.insertAxis(used, 1), b.iota(count));
  Tensor givenPositions = node.optionalInput(9);
  if (bool isInterleaved = node.flag("rotary_interleaved");
      node.flag("do_rotary"))
    for (Tensor *x : {&query, &key})
      *x = rotateAt(b, *x, givenPositions ? givenPositions : positions,
                    node.input(7), node.input(8), isInterleaved);
  node.setOutput(key = extendCache(b, pastKey, key, used, length), 1);
  node.setOutput(value =
                     extendCache(b, pastKey ? node.floatInput(4, 4) : Tensor(),
                                 value, used, length),
                 2);

  AttentionBias bias(b, query, key);
  Tensor distances =
      b.sub(b.reshape(positions, {batch, 1, count, 1}), bias.keys());
  int64_t window = node.integer("local_window_size", -1);
  bias.allowOnly(b.isInside(distances, window > 0 ? Dim(window) : length));
  if (Tensor addend = node.optionalInput(10)) {
    b.require(addend.rank() == 4,
              "attention_bias has shape {}, but needs four axes",
              {addend.shape()});
    bias.add(b.slice(b.pad(addend, 3, 0, nn::max(length - addend.size(3), 0)),
                     3, 0, length));
  }
  Tensor y =
      attend(b, query, key, value, bias, scaleOf(node), node.real("softcap", 0))
          .output;
  node.setOutput(b.cast(mergeHeads(b, y), query.elementType()));
}

static void convertTableRotation(Node &node, Builder &b) {
  refuseFlag(node, "is_packed_batching");
  node.ignore("scale"); // ONNX Runtime does not apply it
  Tensor x = node.floatInput(0, 3), positions = node.input(1),
         cosines = node.floatInput(2, 2), sines = node.floatInput(3, 2);
  int64_t heads = node.integer("num_heads", 0);
  if (int64_t rotated = node.integer("rotary_embedding_dim", 0); rotated > 0) {
    b.require(nn::isLess(rotated, 2 * cosines.size(1) + 1),
              "the tables are too narrow for rotary_embedding_dim {}",
              {Dim(rotated)});
    cosines = b.slice(cosines, 1, 0, rotated / 2);
    sines = b.slice(b.requireShape(sines, node.input(2).shape(), "sin_cache"),
                    1, 0, rotated / 2);
  }
  if (heads == 0)
    heads =
        nn::floorDiv(x.size(2), 2 * cosines.size(1)).asConstant().value_or(0);
  Tensor y = x.rank() == 4 ? x : splitHeads(b, x, heads);
  if (positions.rank() < 2)
    positions = b.insertAxis(
        b.add(b.requireScalar(positions, "position_ids"), b.iota(y.size(2))),
        0);
  y = rotateAt(b, y, positions, cosines, sines, node.flag("interleaved"));
  node.setOutput(x.rank() == 4 ? y : mergeHeads(b, y));
}

void registerMicrosoftAttention(Registry &registry) {
  registry.add("com.microsoft.Attention", 1, convertProjectedAttention,
               "Rotary embedding and a shared buffer are refused.");
  registry.add("com.microsoft.GroupQueryAttention", 1,
               convertGroupQueryAttention,
               "Smooth softmax, head sinks, a quantized cache and the scores "
               "as an output are refused.");
  registry.add("com.microsoft.MultiHeadAttention", 1, convertMultiHeadAttention,
               "Packed inputs and a shared buffer are refused.");
  registry.add("com.microsoft.RotaryEmbedding", 1, convertTableRotation,
               "Packed batching is refused.");
}

} // namespace oc::frontend

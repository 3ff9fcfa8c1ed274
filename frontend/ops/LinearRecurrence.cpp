#include "frontend/ops/LinearRecurrence.h"

#include "frontend/builder/ControlFlow.h"

namespace oc::frontend {

/// So many tokens are multiplied together. The state is then read once for all
/// of them, at a cost within the chunk that grows with its square.
constexpr int64_t chunkLevels = 5, chunkLength = 1 << chunkLevels;
/// Up to this many tokens, a chunk would cost more than a step for each.
constexpr int64_t fewTokens = 12;
/// Within a chunk, a decay below this logarithm leaves nothing. The products
/// would meet denormals, which take some CPUs a hundred cycles each.
constexpr double strongestDecay = -50;

UpdateRule::UpdateRule(Node &node)
    : name(node.choice("update_rule",
                       {"gated_delta", "linear", "gated", "delta"})),
      decays(name.starts_with("gated")), corrects(name.ends_with("delta")) {}

void UpdateRule::refuseInputs() const {
  refuse("update_rule '{0}' takes {1} decay and {2} beta", name,
         decays ? "a" : "no", corrects ? "a" : "no");
}

SmallVector<Tensor *> LinearTokens::tensors() {
  SmallVector<Tensor *> all{&query, &key, &value, &decay, &rate};
  llvm::erase_if(all, [](Tensor *x) { return !*x; });
  return all;
}

LinearTokens LinearTokens::slice(GraphBuilder &b, int64_t axis,
                                 const Dim &first, const Dim &count) const {
  LinearTokens part = *this;
  for (Tensor *x : part.tensors())
    *x = b.slice(*x, axis, first, count);
  return part;
}

static Tensor flipped(GraphBuilder &b, Tensor matrices) {
  return b.moveAxis(matrices, matrices.rank() - 2, matrices.rank() - 1);
}

namespace {
struct LinearStep {
  /// `[batch, heads, queries, width]` and `[batch, heads, 1, width]`
  Tensor output, addition;
  Tensor state;
};
} // namespace

/// One product reads the old state for the key and the queries together.
static LinearStep takeToken(GraphBuilder &b, const LinearTokens &token,
                            Tensor state) {
  Tensor query = b.pick(token.query, 2, 0), addition = token.value,
         readers = token.rate ? b.concat({query, token.key}, 2) : query,
         kept = token.decay ? b.exp(token.decay) : Tensor();
  Tensor found =
      b.create<nn::MatMulOp>(kept ? b.mul(readers, kept) : readers, state);
  if (token.rate)
    addition =
        b.mul(token.rate, b.sub(addition, b.slice(found, 2, query.size(2), 1)));
  Tensor output = b.add(b.slice(found, 2, 0, query.size(2)),
                        b.mul(b.sum(b.mul(query, token.key), 3), addition));
  if (kept)
    state = b.mul(state, flipped(b, kept));
  return {output, addition,
          b.add(state, b.mul(flipped(b, token.key), addition))};
}

LinearTrace traceLinearly(GraphBuilder &b, const LinearTokens &tokens,
                          Tensor state, bool keepsStates) {
  auto body = [&](const Dim &token, ArrayRef<Tensor> carried) {
    LinearStep step = takeToken(b, tokens.slice(b, 2, token, 1), carried[0]);
    Tensors next{step.state, step.output};
    next.push_back(keepsStates ? step.state : b.pick(step.addition, 2, 0));
    return next;
  };
  Tensors results = repeat(b, tokens.count(), state, body);
  LinearTrace trace{{b.moveAxis(results[1], 0, 1), results[0]}};
  (keepsStates ? trace.states : trace.additions) = results[2];
  return trace;
}

/// The inverse of `lower`, a chunk's lower triangle, with ones for its
/// diagonal. Each level joins pairs of blocks on the diagonal, which is as
/// stable as substitution.
static Tensor invertUnitTriangle(GraphBuilder &b, Tensor lower) {
  Shape square{chunkLength, chunkLength};
  Tensor apart =
      b.apply<nn::XorOp>(b.positions(square, 0), b.positions(square, 1));
  auto corners = [&](const Dim &level) {
    Tensor distance = b.apply<nn::ShiftRightOp>(apart, b.index(level));
    return b.select(b.equal(distance, 1.0), lower, 0.0);
  };
  auto join = [&](const Dim &step, ArrayRef<Tensor> carried) {
    Tensor inverse = carried.front(),
           half = b.create<nn::MatMulOp>(corners(step + 1), inverse);
    return Tensors{b.sub(inverse, b.create<nn::MatMulOp>(inverse, half))};
  };
  Tensor pairs =
      b.sub(b.cast(b.equal(apart, 0.0), lower.elementType()), corners(0));
  return repeat(b, chunkLevels - 1, pairs, join).front();
}

/// For a decay with one element a token: at `[i, j]`, the share of token j - 1
/// that is left after token i, and in column 0 that of the state before them.
/// Each is a sum of its own, since differences of sums would cancel.
static Tensor decaysInChunk(GraphBuilder &b, Tensor decay) {
  Shape square{chunkLength, chunkLength + 1};
  Tensor rows = b.positions(square, 0), columns = b.positions(square, 1),
         terms = b.select(b.lessEqual(columns, rows), decay, 0.0),
         sums = b.create<nn::ScanOp>(nn::Reduction::Sum, b.around(terms, 2));
  sums = b.reshape(sums, terms.shape());
  return b.select(
      b.either(b.less(b.add(rows, 1.0), columns), b.less(sums, strongestDecay)),
      0.0, b.exp(sums));
}

/// What `takeToken` does for each token of a chunk, as products of matrices.
static LinearStep takeChunk(GraphBuilder &b, const LinearTokens &chunk,
                            Tensor state) {
  Tensor key = chunk.key, addition = chunk.value;
  Dim batch = key.size(0), heads = key.size(1), queries = chunk.query.size(3);
  Tensor decays = decaysInChunk(b, chunk.decay ? chunk.decay
                                               : b.full({1, 1, chunkLength, 1},
                                                        key.elementType(), 0)),
         kept = b.slice(decays, 3, 0, 1),
         mutual = b.slice(decays, 3, 1, chunkLength);
  auto times = [&](Tensor x, Tensor y) { return b.create<nn::MatMulOp>(x, y); };
  if (chunk.rate) {
    Tensor overlaps =
               b.mul(b.mul(times(key, flipped(b, key)), mutual), chunk.rate),
           errors = b.sub(addition, b.mul(times(key, state), kept));
    addition =
        times(invertUnitTriangle(b, overlaps), b.mul(errors, chunk.rate));
  }
  Tensor query = b.reshape(chunk.query,
                           {batch, heads, chunkLength * queries, key.size(3)}),
         scores = b.mul(times(query, flipped(b, key)),
                        b.repeatEach(mutual, 2, queries)),
         output =
             b.add(b.mul(times(query, state), b.repeatEach(kept, 2, queries)),
                   times(scores, addition));
  auto atEnd = [&](Tensor x) { return b.slice(x, 2, chunkLength - 1, 1); };
  Tensor added = times(b.mul(flipped(b, key), atEnd(mutual)), addition);
  return {output, addition, b.add(b.mul(state, atEnd(kept)), added)};
}

static LinearResults attendInChunks(GraphBuilder &b, LinearTokens tokens,
                                    Tensor state) {
  // A token of zeros leaves the state as it is.
  Dim count = tokens.count(), chunks = nn::ceilDiv(count, chunkLength),
      padded = chunks * chunkLength;
  for (Tensor *x : tokens.tensors())
    *x = b.pad(*x, 2, 0, padded - count);
  auto body = [&](const Dim &number, ArrayRef<Tensor> carried) {
    LinearStep step = takeChunk(
        b, tokens.slice(b, 2, number * chunkLength, chunkLength), carried[0]);
    return Tensors{step.state, step.output};
  };
  Tensors results = repeat(b, chunks, state, body);
  Dim batch = state.size(0), heads = state.size(1),
      queries = tokens.query.size(3), width = state.size(3);
  Tensor y = b.transpose(b.reshape(results[1], {chunks, batch, heads,
                                                chunkLength, queries, width}),
                         {1, 0, 3, 2, 4, 5});
  y = b.reshape(y, {batch, padded, heads, queries, width});
  return {b.slice(y, 1, 0, count), results[0]};
}

LinearResults attendLinearly(GraphBuilder &b, const LinearTokens &tokens,
                             Tensor state) {
  // A loop would copy the state in and out, which costs more than one token.
  auto one = [&] {
    LinearStep step = takeToken(b, tokens.slice(b, 2, 0, 1), state);
    Tensor y = b.insertAxis(step.output, 1);
    Shape shape = y.shape();
    shape[1] = tokens.count();
    return OnnxValues{b.reshape(y, shape), step.state};
  };
  auto several = [&] {
    auto [y, last] =
        traceLinearly(b, tokens, state, /*keepsStates=*/false).results;
    return OnnxValues{y, last};
  };
  auto many = [&] {
    auto [y, last] = attendInChunks(b, tokens, state);
    return OnnxValues{y, last};
  };
  bool decaysEvenly = !tokens.decay || tokens.decay.size(3) == 1;
  OnnxValues results = branch(b, nn::isEqual(tokens.count(), 1), one, [&] {
    return branch(b, decaysEvenly ? nn::isLess(fewTokens, tokens.count()) : 0,
                  many, several);
  });
  return {results[0].tensor, results[1].tensor};
}

Tensor scaleLinearOutput(Node &node, GraphBuilder &b, Tensor y,
                         const Dim &depth) {
  float scale = node.real("scale", 0);
  return scale != 0 ? b.mul(y, scale)
                    : b.div(y, b.sqrt(b.scalar(depth, y.elementType())));
}

} // namespace oc::frontend

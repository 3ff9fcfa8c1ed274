#include "frontend/ops/microsoft/GroupedHeads.h"

#include "frontend/ops/Attention.h"
#include "frontend/ops/Bounds.h"

namespace oc::frontend {

std::array<Tensor, 3> readGroupedHeads(Node &node, GraphBuilder &b) {
  int64_t heads = integerIn(node, "num_heads", 1, INT32_MAX),
          keyHeads = integerIn(node, "kv_num_heads", 1, INT32_MAX);
  if (!node.optionalInput(1) && !node.optionalInput(2)) {
    Tensor all = splitHeads(b, node.floatInput(0), heads + 2 * keyHeads);
    return {b.slice(all, 1, 0, heads), b.slice(all, 1, heads, keyHeads),
            b.slice(all, 1, heads + keyHeads, keyHeads)};
  }
  Tensor query = splitHeads(b, node.floatInput(0), heads),
         key = splitHeads(b, node.floatInput(1), keyHeads),
         value = splitHeads(b, node.floatInput(2), keyHeads);
  GraphBuilder::requireSameType(query, key);
  Shape shape{query.size(0), keyHeads, key.size(2)};
  return {query, b.requireShape(key, nn::join(shape, query.size(3)), "the key"),
          b.requireShape(value, nn::join(shape, value.size(3)), "the value")};
}

void rotateIfAsked(Node &node, GraphBuilder &b, Tensor &query, Tensor &key,
                   size_t tables, function_ref<Tensor()> positions) {
  bool isInterleaved = node.strictFlag("rotary_interleaved");
  if (!node.strictFlag("do_rotary"))
    return;
  Tensor all = positions();
  for (Tensor *x : {&query, &key})
    *x =
        rotateAt(b, *x, b.slice(all, 1, 0, x->size(2)), node.floatInput(tables),
                 node.floatInput(tables + 1), isInterleaved);
}

GroupedQueries::GroupedQueries(Node &node, GraphBuilder &b, Tensor query,
                               const Dim &keyHeads, double cap, Tensor keyScale)
    : b(b), queries{query.size(0), query.size(1), query.size(2)}, cap(cap) {
  Dim heads = query.size(1), sharing = nn::floorDiv(heads, keyHeads),
      size = query.size(3);
  b.require(nn::isEqual(sharing * keyHeads, heads),
            "{} query heads cannot share {} key heads", {heads, keyHeads});
  rows = {query.size(0), keyHeads, sharing * query.size(2)};
  query = group(b.widen(query), size);
  if (float given = node.real("scale", 0); given != 0)
    scale = given;
  else if (size.isConstant())
    scale = 1 / std::sqrt(static_cast<double>(size.getOffset()));
  else
    query = b.div(query, b.sqrt(b.scalar(size, query.elementType())));
  this->query = keyScale ? b.mul(query, keyScale) : query;
}

Tensor GroupedQueries::group(Tensor x, ArrayRef<Dim> inner) {
  return b.reshape(b.broadcast(x, nn::join(queries, inner)),
                   nn::join(rows, inner));
}

Tensor GroupedQueries::ungroup(Tensor x) {
  return b.reshape(x, nn::join(queries, x.size(-1)));
}

nn::AttentionOperands GroupedQueries::operandsFor(const KeyRun &run) {
  nn::AttentionOperands operands{.query = query,
                                 .key = b.transpose(run.key, {0, 1, 3, 2}),
                                 .value =
                                     b.cast(run.value, query.elementType()),
                                 .firsts = group(b.insertAxis(run.firsts, 1)),
                                 .ends = group(b.insertAxis(run.ends, 1)),
                                 .scale = scale,
                                 .cap = cap};
  if (Dim keys = run.key.size(2); run.bias)
    operands.bias = group(b.broadcastOnto(b.cast(run.bias, query.elementType()),
                                          nn::join(queries, keys), "the mask"),
                          keys);
  return operands;
}

nn::JoinedParts GroupedQueries::attend(ArrayRef<KeyRun> runs, Tensor sinks) {
  Tensors parts = llvm::map_to_vector(runs, [&](const KeyRun &run) {
    return attendInParts(b, operandsFor(run), run.span);
  });
  if (sinks)
    sinks = group(b.insertAxis(b.cast(sinks, query.elementType()), 1));
  return joinParts(b, parts.size() == 1 ? parts.front() : b.concat(parts, 3),
                   sinks);
}

Tensor GroupedQueries::score(const KeyRun &run, const nn::JoinedParts *joined) {
  nn::AttentionOperands operands = operandsFor(run);
  Tensor scores = b.mul(b.create<nn::MatMulOp>(query, operands.key), scale),
         keys = b.iota(run.key.size(2));
  if (cap > 0)
    scores = b.mul(b.create<nn::TanhOp>(b.div(scores, cap)), cap);
  if (operands.bias)
    scores = b.add(scores, operands.bias);
  if (joined)
    scores = b.div(b.exp(b.sub(scores, joined->peak)), joined->total);
  return b.select(b.both(b.lessEqual(b.insertAxis(operands.firsts, 3), keys),
                         b.less(keys, b.insertAxis(operands.ends, 3))),
                  scores, 0.0);
}

} // namespace oc::frontend

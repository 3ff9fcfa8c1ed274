#include "frontend/ops/microsoft/Cache.h"

#include "dialects/nn/BlockWeights.h"
#include "frontend/builder/SmallTypes.h"

namespace oc::frontend {

/// Codes of 4 bits are stored two to an unsigned byte, with this one for zero.
constexpr double nibbleZero = 8;

/// `past` has the type of the codes, and `bits` is 0 or has to agree.
static Type chooseCodes(GraphBuilder &b, Tensor past, int64_t bits) {
  Type type = past        ? past.elementType()
              : bits == 4 ? b.uint8Type()
                          : b.ops().getI8Type();
  bool hasBytes = type.isSignlessInteger(8) || isa<Float8E4M3FNType>(type);
  if ((!hasBytes && type != b.uint8Type()) ||
      (bits && bits != (hasBytes ? 8 : 4)))
    refuse("a quantized cache has type {0} and kv_cache_bit_width {1}, but "
           "needs i8 or f8E4M3FN and 8, or ui8 and 4",
           type, bits);
  return type;
}

/// A vector has the channels of all heads in a row.
static Tensor scaleByChannel(GraphBuilder &b, Tensor scale, const Dim &heads,
                             const Dim &size) {
  StringRef what = "a cache's scale";
  if (scale.rank() == 1 && scale.size(0) != 1)
    return b.reshape(b.requireLength(scale, heads * size, what),
                     {heads, 1, size});
  return b.pick(b.broadcastOnto(scale, {1, heads, 1, size}, what), 0, 0);
}

Cache::Cache(GraphBuilder &b, Tensor given, Tensor rows, Tensor step,
             int64_t bits)
    : fresh(rows), b(b),
      type(step ? chooseCodes(b, given, bits) : rows.elementType()),
      computed(nn::computeType(rows.elementType())), size(rows.size(3)) {
  if (step) {
    scale = scaleByChannel(b, b.cast(step, computed), rows.size(1), size);
    fresh = encode(b.div(b.widen(rows), scale));
  } else if (given) {
    GraphBuilder::requireSameType(given, rows);
  }
  Shape shape = fresh.shape();
  shape[2] = given ? given.size(2) : 0;
  past = given ? b.requireShape(given, shape, "the past")
               : b.full(shape, fresh.elementType(), 0);
  if (nn::isSmallType(past.elementType()))
    past = b.bitcast(past, b.uint8Type());
}

Tensor Cache::encode(Tensor x) {
  if (nn::isSmallType(type))
    return b.bitcast(convertType(b, x, type), b.uint8Type());
  x = b.create<nn::RoundOp>(x);
  if (type != b.uint8Type())
    return saturateTo(b, x, type);
  x = b.clamp(b.add(x, nibbleZero), 0.0, 2 * nibbleZero - 1);
  return packFields(b, x, 4, type);
}

Tensor Cache::extend(const Dim &length, Tensor starts, Tensor drops) {
  Shape shape = fresh.shape();
  shape[2] = length;
  return b.create<nn::AppendOp>(nn::tensorType(shape, fresh.elementType()),
                                past, fresh, starts, drops, /*axis=*/2);
}

Tensor Cache::output(Tensor stored) {
  return nn::isSmallType(type) ? b.bitcast(stored, type) : stored;
}

Tensor Cache::read(Tensor stored) {
  if (type != b.uint8Type())
    return convertType(b, output(stored), computed);
  Tensor codes = b.slice(unpackFields(b, stored, 4), 3, 0, size);
  return b.sub(b.cast(codes, computed), nibbleZero);
}

Tensor countResidentRows(GraphBuilder &b, Tensor tokens, const Dim &capacity,
                         int64_t window) {
  Tensor shortest = b.index(window), beyond = b.sub(tokens, shortest);
  return b.select(b.less(beyond, 0.0), tokens,
                  b.add(shortest, b.apply<nn::RemOp>(
                                      beyond, b.index(capacity - window + 1))));
}

} // namespace oc::frontend

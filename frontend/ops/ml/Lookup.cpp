// Keys of every type are compared as integers. Those that lie close together
// index a table, and the others have a perfect hash function.

#include "frontend/ops/ml/Lookup.h"

#include "frontend/ops/Selections.h"
#include "frontend/ops/ml/Features.h"
#include "frontend/ops/ml/PerfectHash.h"

namespace oc::frontend {

/// A table may have this many entries for each key, and then some.
constexpr uint64_t entriesPerKey = 16, spareEntries = 1024;

namespace {

/// The elements of a constant vector, whatever their type.
class Elements {
public:
  explicit Elements(Tensor constant) : type(constant.elementType()) {
    append(constant);
  }

  void append(Tensor constant) {
    auto read =
        nn::readConstant(constant.getDefiningOp<nn::ConstantOp>().getValue());
    if (!read)
      refuse("{0}", llvm::toString(read.takeError()));
    bytes += (*read)->getBuffer();
  }

  /// Each element as `comparable` gives it.
  SmallVector<int64_t> asIntegers() const;

  /// A constant vector of the elements at `positions`.
  Tensor take(GraphBuilder &b, ArrayRef<int64_t> positions) const {
    int64_t width = nn::byteWidth(type);
    std::string taken;
    for (int64_t position : positions)
      taken.append(bytes, position * width, width);
    return constantVector(b, taken, type);
  }

private:
  Type type;
  std::string bytes;
};

struct KeyEntry {
  int64_t key, position;
};

} // namespace

/// Integers that are equal just where the elements of `x` count as one key.
static Tensor comparable(GraphBuilder &b, Tensor x) {
  x = x.isString() ? b.numbersOf(x) : sortKeys(b, x);
  return b.cast(x,
                x.elementType().isInteger(64) ? b.int64Type() : b.int32Type());
}

SmallVector<int64_t> Elements::asIntegers() const {
  auto width = static_cast<unsigned>(nn::byteWidth(type));
  auto floats = dyn_cast<FloatType>(type);
  SmallVector<int64_t> integers;
  for (size_t start = 0; start < bytes.size(); start += width) {
    APInt bits(8 * width, 0);
    llvm::LoadIntFromMemory(
        bits, reinterpret_cast<const uint8_t *>(&bytes[start]), width);
    if (floats) {
      APFloat value(floats.getFloatSemantics(), bits);
      if (value.isNaN())
        bits = APFloat::getNaN(value.getSemantics()).bitcastToAPInt();
      else if (value.isNegative())
        bits = -abs(value).bitcastToAPInt();
    }
    integers.push_back(bits.getSExtValue());
  }
  return integers;
}

/// The distinct keys in increasing order.
static SmallVector<KeyEntry> sortEntries(Tensor keys, Precedence precedence) {
  SmallVector<KeyEntry> entries;
  for (int64_t key : Elements(keys).asIntegers())
    entries.push_back({key, std::ssize(entries)});
  if (precedence == Precedence::Last)
    std::ranges::reverse(entries);
  std::ranges::stable_sort(entries, {}, &KeyEntry::key);
  entries.erase(std::ranges::unique(entries, {}, &KeyEntry::key).begin(),
                entries.end());
  return entries;
}

/// True if a table is small enough, and `type` has a number on either side.
static bool suitsTable(ArrayRef<KeyEntry> entries, Type type) {
  int64_t low = entries.front().key, high = entries.back().key,
          bits = type.getIntOrFloatBitWidth();
  return low > llvm::minIntN(bits) && high < llvm::maxIntN(bits) &&
         uint64_t(high) - uint64_t(low) <
             entriesPerKey * entries.size() + spareEntries;
}

/// Both ends of the table stand for all that lies beyond them.
static Tensor readTable(GraphBuilder &b, Tensor x, ArrayRef<KeyEntry> entries,
                        const Elements &values, int64_t fallback) {
  int64_t before = entries.front().key - 1, after = entries.back().key + 1;
  SmallVector<int64_t> table(after - before + 1, fallback);
  for (auto [key, position] : entries)
    table[key - before] = position;
  Tensor low = b.scalar(before, x.elementType()),
         high = b.scalar(after, x.elementType());
  return b.gather(values.take(b, table), b.sub(b.clamp(x, low, high), low), 0);
}

static Tensor readByHash(GraphBuilder &b, Tensor x, ArrayRef<KeyEntry> entries,
                         const Elements &values, int64_t fallback) {
  PerfectHash hash(llvm::map_to_vector(entries, std::mem_fn(&KeyEntry::key)));
  SmallVector<int64_t> keys(hash.size()), positions(hash.size() + 1, fallback);
  for (auto [key, position] : entries) {
    keys[hash.slotOf(key)] = key;
    positions[hash.slotOf(key)] = position;
  }
  x = b.cast(x, b.int64Type());
  Tensor slots = hash.slotsOf(b, x),
         isFound = b.equal(b.gather(constantVector(b, keys), slots, 0), x);
  return b.gather(values.take(b, positions),
                  b.select(isFound, slots, b.index(hash.size())), 0);
}

Tensor lookUp(GraphBuilder &b, Tensor x, Tensor keys, Tensor values,
              Tensor fallback, Precedence precedence) {
  if (x.elementType() != keys.elementType())
    refuse("the input has type {0}, but the keys have type {1}",
           x.elementType(), keys.elementType());
  SmallVector<KeyEntry> entries = sortEntries(keys, precedence);
  if (entries.empty())
    return b.broadcast(b.reshape(fallback, {}), x.shape());
  Elements results(values);
  results.append(fallback);
  x = comparable(b, x);
  return (suitsTable(entries, x.elementType()) ? readTable : readByHash)(
      b, x, entries, results, values.type().getNumElements());
}

Tensor findPositions(GraphBuilder &b, Tensor x, Tensor keys, int64_t fallback,
                     Precedence precedence) {
  return lookUp(
      b, x, keys,
      constantVector(b, nn::axisRange(0, keys.type().getNumElements())),
      b.index(fallback), precedence);
}

} // namespace oc::frontend

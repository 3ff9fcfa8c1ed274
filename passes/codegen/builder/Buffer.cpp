#include "passes/codegen/builder/Buffer.h"

#include "dialects/nn/Tensor.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/target/Tuning.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace oc::codegen {

MemRefType Buffer::memrefType(Type element) {
  return MemRefType::get(ShapedType::kDynamic, storageType(element));
}

Value Buffer::activeLanes(Mask mask) const {
  FunctionBuilder &code = space->code;
  return splat(mask ? mask : Lanes::of(code, code.getI1Type(), 1)).value();
}

Value Buffer::laneOffsets(const LaneSplit &offset) const {
  return space->evaluate(space->lane() * offset.stride + offset.irregular)
      .value();
}

/// Covers the lanes' offsets with a few runs of adjacent elements, none of
/// which reaches past them, and moves each element to its lanes.
Lanes Buffer::loadAndShuffle(ArrayRef<Dim> offsets) const {
  FunctionBuilder &code = space->code;
  Type type = storageType(element);
  // By the part of an offset that only a call shows, and then by the rest.
  std::map<Dim, std::multimap<int64_t, int64_t>, nn::DimOrder> groups;
  for (auto [lane, offset] : llvm::enumerate(offsets))
    groups[offset - offset.getOffset()].emplace(offset.getOffset(), lane);
  Lanes result = splat(Lanes::of(code, type, 0));
  for (const auto &[base, places] : groups) {
    int64_t last = places.rbegin()->first;
    auto width = static_cast<int64_t>(llvm::bit_floor<uint64_t>(
        std::min(last - places.begin()->first + 1,
                 std::max(code.lanes, 16 / nn::byteWidth(element)))));
    for (auto next = places.begin(); next != places.end();) {
      int64_t start = std::min(next->first, last - width + 1);
      auto end = places.lower_bound(start + width);
      Lanes moved;
      SmallVector<int64_t> sources(code.lanes, -1);
      for (auto [position, lane] : llvm::make_range(next, end))
        sources[lane] = position - start;
      if (next->first == std::prev(end)->first) {
        moved = splat(loadLanes({base + next->first, 0, 0}, {}));
      } else {
        Value run =
            vector::LoadOp::create(code, VectorType::get(width, type), memref,
                                   space->evaluate(base + start).value());
        moved = {code, vector::ShuffleOp::create(code, run, run, sources)};
      }
      result = shuffle(result, moved, [&](int64_t lane) {
        return sources[lane] < 0 ? lane : code.lanes + lane;
      });
      next = end;
    }
  }
  return result;
}

Lanes Buffer::loadLanes(const LaneSplit &offset, Mask mask) const {
  FunctionBuilder &code = space->code;
  Value base = space->evaluate(offset.uniform).value();
  if (offset.irregular == 0 && offset.stride == 0)
    return {code, memref::LoadOp::create(code, memref, base)};

  Lanes result = splat(Lanes::of(code, storageType(element), 0));
  Value zeros = result.value();
  Type type = zeros.getType();
  if (offset.irregular == 0 && offset.stride == 1) {
    if (!mask)
      return {code, vector::LoadOp::create(code, type, memref, base)};
    return {code, vector::MaskedLoadOp::create(code, type, memref, base,
                                               activeLanes(mask), zeros)};
  }

  // A size that may be 1 at run time, and then broadcasts, gives such a stride.
  if (auto [low, high] = offset.stride.bounds();
      offset.irregular == 0 && low == 0 && high == 1) {
    result = splat(loadLanes({offset.uniform, 0, 0}, mask));
    space->when(offset.stride, result,
                [&] { result = loadLanes({offset.uniform, 1, 0}, mask); });
    return result;
  }
  if (std::optional<Index> offsets =
          mask ? std::nullopt
               : space->perLane(offset.uniform + space->lane() * offset.stride +
                                offset.irregular))
    return loadAndShuffle(*offsets);
  return {code, vector::GatherOp::create(code, type, memref, base,
                                         laneOffsets(offset), activeLanes(mask),
                                         zeros)};
}

Lanes Buffer::load(const Dim &offset, Mask mask) const {
  return fromStorage(loadLanes(space->split(offset), mask), element);
}

Lanes Buffer::loadRun(const Dim &offset, int64_t count) const {
  if (count == 1)
    return load(offset);
  Value run = vector::LoadOp::create(
      space->code, VectorType::get(count, storageType(element)), memref,
      space->evaluate(offset).value());
  return {space->code, run, element.isUnsignedInteger()};
}

void Buffer::storeRun(const Dim &offset, Lanes run) const {
  if (!run.isVector())
    return store(offset, run);
  vector::StoreOp::create(space->code, run.value(), memref,
                          space->evaluate(offset).value());
}

Lanes Buffer::loadWords(const Dim &offset) const {
  FunctionBuilder &code = space->code;
  LaneSplit parts = space->split(offset);
  int64_t perWord = tuning::wordBytes / nn::byteWidth(element);
  assert(parts.irregular == 0 &&
         (parts.stride == 0 || parts.stride == perWord));
  int64_t count = parts.stride == 0 ? 1 : code.lanes;
  Value narrow = vector::LoadOp::create(
      code, VectorType::get(count * perWord, storageType(element)), memref,
      space->evaluate(parts.uniform).value());
  Value words = vector::BitCastOp::create(
      code, VectorType::get(count, code.getI32Type()), narrow);
  return {code, count == 1 ? vector::ExtractOp::create(code, words, 0) : words};
}

void Buffer::store(const Dim &offset, Lanes value, Mask mask) const {
  FunctionBuilder &code = space->code;
  LaneSplit parts = space->split(offset);
  Value base = space->evaluate(parts.uniform).value();
  Lanes stored = toStorage(value, element);
  if (!space->varies(offset)) {
    // The lanes share a place only if the first one alone is active.
    Value first = stored.value();
    if (stored.isVector())
      first = vector::ExtractOp::create(code, first, 0);
    memref::StoreOp::create(code, first, memref, base);
  } else if (parts.irregular != 0 || parts.stride != 1) {
    vector::ScatterOp::create(code, memref, base, laneOffsets(parts),
                              activeLanes(mask), splat(stored).value());
  } else if (mask) {
    vector::MaskedStoreOp::create(code, memref, base, activeLanes(mask),
                                  splat(stored).value());
  } else {
    vector::StoreOp::create(code, splat(stored).value(), memref, base);
  }
}

void Buffer::storeSome(const Dim &offset, Lanes value, int64_t first,
                       int64_t count) const {
  if (space->code.lanes == 1)
    return store(offset, value);
  Value all = splat(toStorage(value, element)).value();
  vector::StoreOp::create(space->code,
                          vector::ShuffleOp::create(
                              space->code, all, all,
                              llvm::to_vector(llvm::seq(first, first + count))),
                          memref, space->evaluate(offset).value());
}

void Buffer::copy(const Dim &offset, const Buffer &source, const Dim &origin,
                  const Dim &count) const {
  FunctionBuilder &code = space->code;
  auto bytes = [&](const Dim &elements) {
    return space->evaluate(elements * nn::byteWidth(element));
  };
  auto pointer = [&](Value start, const Dim &elements) -> Value {
    Lanes base(code,
               memref::ExtractAlignedPointerAsIndexOp::create(code, start));
    return LLVM::IntToPtrOp::create(
        code, code.getType<LLVM::LLVMPointerType>(),
        fromIndex(base + bytes(elements), code.getI64Type()).value());
  };
  Value target = pointer(memref, offset), from = pointer(source.memref, origin);
  LLVM::MemcpyOp::create(code, target, from,
                         fromIndex(bytes(count), code.getI64Type()).value(),
                         /*isVolatile=*/false);
}

void Buffer::prefetch(const Dim &offset, bool isSoon) const {
  memref::PrefetchOp::create(space->code, memref,
                             space->evaluate(offset).value(),
                             /*isWrite=*/false, /*localityHint=*/isSoon ? 3 : 2,
                             /*isDataCache=*/true);
}

SmallVector<Lanes> readTransposed(IndexSpace &space, const Buffer &square,
                                  function_ref<Lanes(Dim)> read) {
  int64_t lanes = space.code.lanes;
  space.loop(lanes, {}, [&](const Dim &i) {
    square.store(i * lanes + space.lane(), read(i));
  });
  SmallVector<Lanes> vectors;
  for (int64_t i = 0; i < lanes; ++i)
    vectors.push_back(square.load(i * lanes + space.lane()));
  transposeLanes(vectors);
  return vectors;
}

Address Address::orElse(Lanes condition, const Buffer &other) const {
  IndexSpace &space = *buffer.space;
  Value chosen = arith::SelectOp::create(space.code, condition.value(),
                                         buffer.memref, other.memref);
  return {{space, chosen, buffer.element},
          space.name(select(condition, space.evaluate(offset), 0), INT64_MAX)};
}

} // namespace oc::codegen

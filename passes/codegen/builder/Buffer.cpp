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

/// The default value unless two vectors hold all the elements.
Lanes Buffer::loadAndShuffle(const Dim &base, ArrayRef<int64_t> offsets) const {
  int64_t lanes = space->code.lanes;
  auto [low, high] = std::ranges::minmax(offsets);
  if (high - low >= 2 * lanes)
    return {};
  Lanes first = loadLanes({base + low, 1, 0},
                          space->below(space->lane(), high - low + 1));
  Lanes second = high - low < lanes
                     ? first
                     : loadLanes({base + high - lanes + 1, 1, 0}, {});
  return shuffle(first, second, [&](int64_t lane) {
    int64_t offset = offsets[lane];
    return offset - low < lanes ? offset - low
                                : 2 * lanes - 1 - (high - offset);
  });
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

  if (auto offsets =
          space->laneValues(space->lane() * offset.stride + offset.irregular);
      offsets && !mask)
    if (Lanes shuffled = loadAndShuffle(offset.uniform, *offsets))
      return shuffled;
  // A size that may be 1 at run time, and then broadcasts, gives such a stride.
  if (auto [low, high] = offset.stride.bounds();
      offset.irregular == 0 && low == 0 && high == 1) {
    result = splat(loadLanes({offset.uniform, 0, 0}, mask));
    space->when(offset.stride, result,
                [&] { result = loadLanes({offset.uniform, 1, 0}, mask); });
    return result;
  }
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
  assert(parts.irregular == 0 &&
         (parts.stride == 0 || parts.stride == tuning::wordBytes));
  int64_t count = parts.stride == 0 ? 1 : code.lanes;
  Value bytes = vector::LoadOp::create(
      code, VectorType::get(count * tuning::wordBytes, code.getI8Type()),
      memref, space->evaluate(parts.uniform).value());
  Value words = vector::BitCastOp::create(
      code, VectorType::get(count, code.getI32Type()), bytes);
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

Address Address::orElse(Lanes condition, const Buffer &other) const {
  IndexSpace &space = *buffer.space;
  Value chosen = arith::SelectOp::create(space.code, condition.value(),
                                         buffer.memref, other.memref);
  return {{space, chosen, buffer.element},
          space.name(select(condition, space.evaluate(offset), 0), INT64_MAX)};
}

} // namespace oc::codegen

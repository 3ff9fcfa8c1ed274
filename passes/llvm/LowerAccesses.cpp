#include "passes/llvm/LowerAccesses.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace oc {

namespace {
class AccessLowering : ImplicitLocOpBuilder {
public:
  explicit AccessLowering(Operation *root)
      : ImplicitLocOpBuilder(root->getLoc(), root->getContext()),
        converter(getContext()),
        pointer(LLVM::LLVMPointerType::get(getContext())) {}

  void lower(Block &block);

private:
  Value convert(Value value);
  Value startOf(Value memref);
  Value addressOf(Value memref, Value index, int64_t elementBytes);
  void replace(Operation *op, Value memref, ValueRange indices,
               function_ref<Operation *(Value, unsigned)> create);

  LLVMTypeConverter converter;
  Type pointer;
  DenseMap<Value, Value> starts;
  /// By memref and index, in the current block.
  DenseMap<std::pair<Value, Value>, Value> addresses;
};
} // namespace

Value AccessLowering::convert(Value value) {
  return UnrealizedConversionCastOp::create(
             *this, converter.convertType(value.getType()), value)
      .getResult(0);
}

Value AccessLowering::startOf(Value memref) {
  Value &start = starts[memref];
  if (!start) {
    InsertionGuard guard(*this);
    setInsertionPointAfterValue(memref);
    start = MemRefDescriptor(convert(memref)).alignedPtr(*this, getLoc());
  }
  return start;
}

Value AccessLowering::addressOf(Value memref, Value index,
                                int64_t elementBytes) {
  APInt distance(64, 0);
  auto sum = index.getDefiningOp<arith::AddIOp>();
  if (sum && matchPattern(sum.getRhs(), m_ConstantInt(&distance)) &&
      distance.isSignedIntN(24))
    index = sum.getLhs();
  else
    distance = 0;
  Value &shared = addresses[{memref, index}];
  if (!shared)
    shared = LLVM::GEPOp::create(
        *this, pointer, cast<MemRefType>(memref.getType()).getElementType(),
        startOf(memref), convert(index));
  if (distance.isZero())
    return shared;
  // WebAssembly has room only for distances that cannot wrap.
  return LLVM::GEPOp::create(
      *this, pointer, getI8Type(), shared,
      ArrayRef<LLVM::GEPArg>(int32_t(distance.getSExtValue() * elementBytes)),
      sum.hasNoUnsignedWrap()
          ? LLVM::GEPNoWrapFlags::inbounds | LLVM::GEPNoWrapFlags::nuw
          : LLVM::GEPNoWrapFlags::none);
}

/// `create` gets the address and its alignment.
void AccessLowering::replace(
    Operation *op, Value memref, ValueRange indices,
    function_ref<Operation *(Value, unsigned)> create) {
  auto type = cast<MemRefType>(memref.getType());
  if (indices.size() != 1 || !type.getLayout().isIdentity() ||
      type.getMemorySpace() || !type.getElementType().isIntOrFloat() ||
      type.getElementTypeBitWidth() % 8 != 0)
    return;
  setLoc(op->getLoc());
  setInsertionPoint(op);
  Value index = indices.front();
  unsigned bytes = type.getElementTypeBitWidth() / 8;
  op->replaceAllUsesWith(create(addressOf(memref, index, bytes), bytes));
  op->erase();
  if (auto sum = index.getDefiningOp<arith::AddIOp>(); sum && sum->use_empty())
    sum.erase();
}

void AccessLowering::lower(Block &block) {
  addresses.clear();
  for (Operation &op : llvm::make_early_inc_range(block))
    TypeSwitch<Operation *>(&op)
        .Case<memref::LoadOp, vector::LoadOp>([&](auto load) {
          replace(load, op.getOperand(0), load.getIndices(),
                  [&](Value address, unsigned alignment) {
                    return LLVM::LoadOp::create(*this, load.getType(), address,
                                                alignment);
                  });
        })
        .Case<memref::StoreOp, vector::StoreOp>([&](auto store) {
          replace(store, op.getOperand(1), store.getIndices(),
                  [&](Value address, unsigned alignment) {
                    return LLVM::StoreOp::create(*this, op.getOperand(0),
                                                 address, alignment);
                  });
        })
        .Case([&](memref::PrefetchOp hint) {
          replace(hint, hint.getMemref(), hint.getIndices(),
                  [&](Value address, unsigned) {
                    return LLVM::Prefetch::create(
                        *this, address, hint.getIsWrite(),
                        hint.getLocalityHint(), hint.getIsDataCache());
                  });
        });
}

void lowerAccesses(Operation *root) {
  AccessLowering lowering(root);
  root->walk([&](Block *block) { lowering.lower(*block); });
}

} // namespace oc

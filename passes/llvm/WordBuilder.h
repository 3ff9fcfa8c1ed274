// Builds what passes between a model and its runtime.

#pragma once

#include "dialects/Namespaces.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace oc {

/// Lists of values are passed as arrays of 64-bit words.
class WordBuilder : public ImplicitLocOpBuilder {
public:
  explicit WordBuilder(func::FuncOp function)
      : ImplicitLocOpBuilder(function.getLoc(), function.getContext()),
        pointer(LLVM::LLVMPointerType::get(getContext())), word(getI64Type()) {
    setInsertionPointToStart(&function.front());
  }

  Value number(uint64_t value) {
    return LLVM::ConstantOp::create(*this, word, static_cast<int64_t>(value));
  }
  Value lowered(Value value) {
    return value.getType().isIndex()
               ? arith::IndexCastOp::create(*this, word, value)
               : value;
  }
  Value asIndex(Value value) {
    return arith::IndexCastOp::create(*this, getIndexType(), value);
  }
  Value wordAt(Value array, size_t position) {
    return LLVM::GEPOp::create(
        *this, pointer, word, array,
        ArrayRef<LLVM::GEPArg>(static_cast<int32_t>(position)));
  }

  Type pointer, word;
};

} // namespace oc

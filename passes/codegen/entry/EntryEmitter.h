// Generates the entry function, which checks the sizes, lays out memory and
// launches the kernels.

#pragma once

#include "dialects/nn/Ops.h"
#include "dialects/rt/Ops.h"
#include "passes/codegen/builder/IndexSpace.h"

namespace oc::codegen {

/// The name of an argument or result of the model, from its `attributes`.
StringAttr nameIn(DictionaryAttr attributes, const Twine &fallback,
                  MLIRContext *context);

/// What starts the message of an `rt.check` for the node at `loc`.
std::string prefixFor(Location loc);

class EntryEmitter {
public:
  /// `entry` has an empty body.
  EntryEmitter(func::FuncOp model, func::FuncOp entry);

  LogicalResult emit();
  /// How many blocks of memory the context needs.
  uint64_t getBlockCount() const { return blockCount; }

private:
  // EntryEmitter.cpp

  SmallVector<Value> evaluate(ArrayRef<Dim> dims);
  Value bytesOf(Value tensor);
  void layOutArena();
  Value placeResult(nn::KernelOp kernel, Value result);
  LogicalResult emitLaunch(nn::KernelOp kernel);
  LogicalResult emitOp(Operation *op);
  LogicalResult emitOps(Block &block);

  // EntryCalls.cpp

  void emitCall(nn::CallOp call);

  // EntryChecks.cpp

  void watchOverflow(Lanes fits);
  void reportUnknown(const Dim &symbol);
  void bindInputs();
  /// True for a check that comes before any work, as it depends only on the
  /// inputs' shapes.
  bool isEarly(nn::CheckOp check);
  void emitCheck(nn::CheckOp check);

  // EntryControlFlow.cpp

  /// Where a body puts one of its results: after `offset` bytes of a block.
  struct Destination {
    uint64_t block;
    Lanes offset;
  };
  Value makeRoom(const Destination &destination, Value tensor);
  void deliver(Value tensor, const Destination &destination);
  Value growState(nn::KernelOp kernel);
  void bindBlocks(uint64_t firstBlock, ValueRange tensors);
  void defineSymbols(ArrayAttr names, ArrayRef<Lanes> values);
  LogicalResult emitIf(nn::IfOp op);
  LogicalResult emitLoop(nn::LoopOp loop);

  func::FuncOp model;
  SymbolTable functions;
  FunctionBuilder code;
  IndexSpace space;
  Type bufferType;
  uint64_t blockCount = 0;
  bool hasUnknownSymbol = false;
  DenseMap<Value, Value> buffers;
  DenseMap<uint64_t, Value> arenaSlots;
  /// For each body of control flow, one for each of its results.
  DenseMap<Block *, SmallVector<Destination>> destinations;
};

} // namespace oc::codegen

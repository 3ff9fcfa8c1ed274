// Generates the entry function, which checks the sizes, lays out memory and
// launches the kernels.

#pragma once

#include "dialects/nn/Ops.h"
#include "dialects/nn/State.h"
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
  EntryEmitter(func::FuncOp model, ArrayRef<nn::State> states,
               func::FuncOp entry);

  LogicalResult emit();
  /// How many blocks of memory the context needs.
  uint64_t getBlockCount() const { return blockCount; }
  /// For each output, the input that it may be computed over, or -1.
  SmallVector<int64_t> getTies() const;

private:
  // EntryEmitter.cpp

  SmallVector<Value> evaluate(ArrayRef<Dim> dims);
  Value bytesOf(Value tensor);
  void layOutArena();
  Value placeResult(nn::KernelOp kernel, Value result);
  LogicalResult emitLaunch(nn::KernelOp kernel);
  void emitBinding(nn::BindDimOp op);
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
  uint64_t takeBlocks(nn::LoopOp loop);
  LogicalResult emitLoop(nn::LoopOp loop);

  // EntryOutputs.cpp

  struct Output {
    /// The kernel's result that has it as its place.
    Value storage;
    BlockArgument tie;
    /// Null until it is reserved.
    Value buffer;
    bool isShaped = false;
  };
  /// For one of the model's `count` arguments or results, or null.
  const nn::State *findState(size_t number, size_t count) const;
  /// As `rt.output_shape` takes it.
  Shape outputShape(unsigned number);
  bool isDefined(ArrayRef<Dim> sizes) const;
  /// These give null for a kernel that has none.
  Operation *functionOf(nn::KernelOp kernel);
  OpOperand *updatedOperand(nn::KernelOp kernel);
  void findTies();
  /// These do nothing the second time.
  void shapeOutput(unsigned number);
  Value reserveOutput(unsigned number);
  void reserveKnownOutputs();
  /// Puts `tensor` and its reshapes in `buffer`.
  void rebind(Value tensor, Value buffer);
  /// Tells a kernel that can update an operand whether it does. For one that
  /// may, it returns the `kept` of its launch.
  Value prepareUpdate(nn::KernelOp kernel);

  func::FuncOp model;
  ArrayRef<nn::State> states;
  SmallVector<Output, 0> outputs;
  SymbolTable functions;
  FunctionBuilder code;
  IndexSpace space;
  Type bufferType;
  uint64_t blockCount = 0;
  /// The first blocks of loops whose results are no longer needed, and of those
  /// that an op is the last to read.
  SmallVector<uint64_t> spareBlocks;
  DenseMap<Operation *, SmallVector<uint64_t, 1>> blocksFreedBy;
  llvm::MapVector<Value, Operation *> lastUsers;
  bool hasUnknownSymbol = false;
  DenseMap<Value, Value> buffers;
  DenseMap<uint64_t, Value> arenaSlots;
  DenseSet<Operation *> emittedBindings;
  /// For each body of control flow, one for each of its results.
  DenseMap<Block *, SmallVector<Destination>> destinations;
};

} // namespace oc::codegen

// Builds the table and the frame that `runtime/launch_table.h` describes.

#pragma once

#include "dialects/rt/Ops.h"
#include "passes/llvm/WordBuilder.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringMap.h"

namespace oc {

class LaunchTable : WordBuilder {
public:
  /// The entry's first block must hold nothing that a launch reads.
  LaunchTable(func::FuncOp entry, SymbolTable &symbols);

  /// The address of a new row, computed before the launch.
  Value add(rt::LaunchOp launch);
  Value getFrame() { return frame; }
  /// The words that the runtime needs for the launch's arguments.
  static size_t countWords(rt::LaunchOp launch);
  /// Writes the table and fills the frame, once all other ops are lowered. It
  /// erases the launches.
  LogicalResult finish();

private:
  void writeRow(rt::LaunchOp launch);
  int64_t constantTerm(int64_t value);
  int64_t valueTerm(Value value);
  int64_t textTerm(StringRef text);
  /// The slot of a value, which the entry stores after its definition.
  int64_t slotOf(Value value);
  /// The address of a global, in the first block.
  Value addressOf(StringRef global);

  func::FuncOp entry;
  SymbolTable &symbols;
  LLVM::AllocaOp frame;
  DenseMap<Value, int64_t> slots;
  llvm::StringMap<Value> addresses;
  Value zero;
  SmallVector<rt::LaunchOp> launches;
  size_t termCount = 0;
  SmallVector<int64_t> terms;
  std::string texts;
  llvm::StringMap<int64_t> textOffsets;
};

} // namespace oc

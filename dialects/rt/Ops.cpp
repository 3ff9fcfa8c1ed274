#include "dialects/rt/Ops.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "dialects/rt/Dialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/rt/Types.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/rt/Ops.cpp.inc"

namespace oc::rt {

void RTDialect::initialize() {
  addTypes<BufferType>();
  addOperations<
#define GET_OP_LIST
#include "dialects/rt/Ops.cpp.inc"
      >();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(*this, getKernelAttr());
  if (!kernel ||
      kernel.getNumArguments() != getBuffers().size() + getSizes().size() + 3)
    return emitOpError("expected a function of the buffers, the sizes, the "
                       "scratch memory and a range of tasks");
  if (getWritten().empty() || getWritten().size() > getBuffers().size())
    return emitOpError("expected a buffer for each of one or more results");
  return success();
}

} // namespace oc::rt

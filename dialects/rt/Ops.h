// The `rt` dialect. `Ops.td` specifies it.

#pragma once

#include "dialects/Namespaces.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialects/rt/Dialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/rt/Types.h.inc"

#define GET_OP_CLASSES
#include "dialects/rt/Ops.h.inc"

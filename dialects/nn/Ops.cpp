#include "dialects/nn/Ops.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

#include "dialects/nn/Interfaces.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/nn/Ops.cpp.inc"

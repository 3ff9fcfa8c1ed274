#ifndef OC_NN_OPS
#define OC_NN_OPS

include "dialects/nn/Dialect.td"
include "dialects/nn/Interfaces.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

include "dialects/nn/AnchorOps.td"
include "dialects/nn/ControlOps.td"
include "dialects/nn/ForestOps.td"
include "dialects/nn/KernelOps.td"
include "dialects/nn/MovementOps.td"
include "dialects/nn/PointwiseOps.td"
include "dialects/nn/SerialOps.td"
include "dialects/nn/StructureOps.td"

#endif

oc_tablegen(OCPassesGenerated Passes.td Passes.h.inc "-gen-pass-decls -name OC")

oc_add_component(
  OCPasses
  Pipelines.cpp
  Target.cpp
  codegen/Attention.cpp
  codegen/Buffer.cpp
  codegen/Code.cpp
  codegen/Conversions.cpp
  codegen/Elements.cpp
  codegen/EmitLoops.cpp
  codegen/IndexSpace.cpp
  codegen/Kernel.cpp
  codegen/KernelFunctions.cpp
  codegen/LoopNest.cpp
  codegen/MathFunctions.cpp
  codegen/Number.cpp
  codegen/Pointwise.cpp
  codegen/Product.cpp
  codegen/Reads.cpp
  codegen/Reduction.cpp
  codegen/RegisterTile.cpp
  codegen/Rows.cpp
  codegen/Tiles.cpp
  codegen/Window.cpp
  fusion/Fuse.cpp
  fusion/FusionPlan.cpp
  graph/EvaluateConstants.cpp
  graph/ExpandComposites.cpp
  graph/FoldBatchNorm.cpp
  graph/PackWeights.cpp
  graph/PropagateLayout.cpp
  graph/RecognizeComposites.cpp
  llvm/LowerRuntime.cpp
  memory/PlanMemory.cpp
  LINK OCNNDialect OCRTDialect)
add_dependencies(OCPasses OCPassesGenerated)

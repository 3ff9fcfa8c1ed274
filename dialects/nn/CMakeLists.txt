oc_tablegen(
  OCNNGenerated Ops.td
  Dialect.h.inc -gen-dialect-decls
  Dialect.cpp.inc -gen-dialect-defs
  Attributes.h.inc -gen-attrdef-decls
  Attributes.cpp.inc -gen-attrdef-defs
  Enums.h.inc -gen-enum-decls
  Enums.cpp.inc -gen-enum-defs
  Ops.h.inc -gen-op-decls
  Ops.cpp.inc -gen-op-defs)
oc_tablegen(
  OCNNInterfacesGenerated Interfaces.td
  Interfaces.h.inc -gen-op-interface-decls
  Interfaces.cpp.inc -gen-op-interface-defs)

oc_add_component(
  OCNNDialect
  Anchors.cpp
  AttentionParts.cpp
  BlockWeights.cpp
  Call.cpp
  Constants.cpp
  Dialect.cpp
  Forest.cpp
  Kernel.cpp
  MemoryPlan.cpp
  Ops.cpp
  Queries.cpp
  Schedule.cpp
  Simplification.cpp
  State.cpp
  Tensor.cpp
  TensorBuilder.cpp
  TypeInference.cpp
  Verification.cpp
  Views.cpp
  Window.cpp
  Winograd.cpp
  LINK OCSymbolic)
add_dependencies(OCNNDialect OCNNGenerated OCNNInterfacesGenerated)

oc_tablegen(OCExportGenerated Passes.td Passes.h.inc "-gen-pass-decls -name Export")

oc_add_component(
  OCExport
  ControlFlow.cpp
  Forests.cpp
  LinalgBuilder.cpp
  Movement.cpp
  NNToLinalg.cpp
  Pointwise.cpp
  Reductions.cpp
  Serial.cpp
  Sources.cpp
  Windows.cpp
  LINK OCPasses OCNNDialect)
add_dependencies(OCExport OCExportGenerated)

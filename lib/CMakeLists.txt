oc_add_component(
  OCCompiler
  Compilation.cpp
  Compiler.cpp
  Descriptor.cpp
  Dialects.cpp
  Dot.cpp
  Embedded.cpp
  Evaluator.cpp
  Header.cpp
  Jit.cpp
  Library.cpp
  MachineCode.cpp
  SavedIR.cpp
  StagedFile.cpp
  SystemStubs.cpp
  Weights.cpp
  LINK OCFrontend OCPasses OCNNDialect OCRTDialect lldELF lldCommon)
target_link_libraries(OCCompiler PUBLIC OCHeaders)
add_library(OnnxCompile::compiler ALIAS OCCompiler)

set(header ${PROJECT_SOURCE_DIR}/include/onnx_compile/model.h)
add_dependencies(OCCompiler OCRuntimeObject)
set_source_files_properties(
  Embedded.cpp
  PROPERTIES SKIP_PRECOMPILE_HEADERS ON
             OBJECT_DEPENDS "${OC_RUNTIME_OBJECT};${header}"
             COMPILE_DEFINITIONS
             "OC_RUNTIME_OBJECT=\"${OC_RUNTIME_OBJECT}\";OC_MODEL_HEADER=\"${header}\"")

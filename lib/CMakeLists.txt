oc_add_component(
  OCCompiler
  Compilation.cpp
  Compiler.cpp
  Depfile.cpp
  Descriptor.cpp
  Dialects.cpp
  Dot.cpp
  Embedded.cpp
  Evaluator.cpp
  Header.cpp
  Jit.cpp
  Library.cpp
  Linker.cpp
  MachineCode.cpp
  Report.cpp
  SavedIR.cpp
  StagedFile.cpp
  StaticObject.cpp
  SystemStubs.cpp
  Weights.cpp
  LINK OCFrontend OCPasses OCNNDialect OCRTDialect)
target_link_libraries(OCCompiler PUBLIC OCHeaders)

set(header ${PROJECT_SOURCE_DIR}/include/onnx_compile/model.h)
set(runtime ${PROJECT_BINARY_DIR}/runtime)
add_dependencies(OCCompiler OCRuntimeObjects)
set_source_files_properties(
  Embedded.cpp
  PROPERTIES SKIP_PRECOMPILE_HEADERS ON
             OBJECT_DEPENDS "${runtime}/x86_64.o;${runtime}/aarch64.o;${header}"
             COMPILE_DEFINITIONS
             "OC_RUNTIME=\"${runtime}\";OC_MODEL_HEADER=\"${header}\"")

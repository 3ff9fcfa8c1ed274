oc_add_component(
  OCCompiler
  backend/CodeGenerator.cpp
  backend/Descriptor.cpp
  backend/Embedded.cpp
  backend/Jit.cpp
  backend/MachineCode.cpp
  backend/Weights.cpp
  driver/Compilation.cpp
  driver/Compiler.cpp
  driver/Dialects.cpp
  driver/Evaluator.cpp
  driver/Rearrangement.cpp
  driver/StridedCopy.cpp
  link/DllFormat.cpp
  link/ElfFormat.cpp
  link/LibraryWriter.cpp
  link/Linker.cpp
  link/StaticObject.cpp
  link/SystemStubs.cpp
  link/WasmFormat.cpp
  link/WeightsSection.cpp
  output/Depfile.cpp
  output/Graphviz.cpp
  output/Header.cpp
  output/Loader.cpp
  output/Report.cpp
  output/SavedIR.cpp
  output/StagedFile.cpp
  LINK OCFrontend OCExport OCPasses OCNNDialect OCRTDialect)
target_link_libraries(OCCompiler PUBLIC OCHeaders)

file(GLOB texts ../include/onnx_compile/model.h ../javascript/*)
set(runtime ${PROJECT_BINARY_DIR}/runtime)
set(objects core-x86_64.o core-aarch64.o text-x86_64.o text-aarch64.o windows.a
            wasm.a)
list(TRANSFORM objects PREPEND ${runtime}/)
add_dependencies(OCCompiler OCRuntimeFiles)
set_source_files_properties(
  backend/Embedded.cpp
  PROPERTIES SKIP_PRECOMPILE_HEADERS ON
             OBJECT_DEPENDS "${objects};${texts}"
             COMPILE_DEFINITIONS
             "OC_RUNTIME=\"${runtime}\";OC_SOURCES=\"${PROJECT_SOURCE_DIR}\"")

# One shared library holds the compiler, LLVM and all three tools, so that a
# package has one copy of them.
add_library(
  onnx_compile SHARED
  CompileFlags.cpp
  Progress.cpp
  onnx-compile.cpp
  onnx-opt.cpp
  onnx-run/Array.cpp
  onnx-run/Benchmark.cpp
  onnx-run/Comparison.cpp
  onnx-run/Files.cpp
  onnx-run/Inputs.cpp
  onnx-run/Limits.cpp
  onnx-run/Maps.cpp
  onnx-run/Npy.cpp
  onnx-run/Outputs.cpp
  onnx-run/Profile.cpp
  onnx-run/Protobuf.cpp
  onnx-run/Replay.cpp
  onnx-run/Values.cpp
  onnx-run/csv/Header.cpp
  onnx-run/csv/Layout.cpp
  onnx-run/csv/Numbers.cpp
  onnx-run/csv/Reading.cpp
  onnx-run/csv/Sheet.cpp
  onnx-run/csv/Writing.cpp
  onnx-run/onnx-run.cpp)
oc_use_mlir(onnx_compile)
target_link_libraries(
  onnx_compile
  PUBLIC OCHeaders
  PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,OCCompiler> OCFrontend ONNX::onnx_proto
          protobuf::libprotobuf)
target_compile_features(onnx_compile INTERFACE cxx_std_20)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(onnx_compile PRIVATE LINKER:--version-script=${exports}
                    LINKER:--gc-sections)
set_target_properties(
  onnx_compile PROPERTIES LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY
                                                  ${PROJECT_BINARY_DIR}/lib)
add_library(OnnxCompile::compiler ALIAS onnx_compile)

foreach(name compile opt run)
  add_executable(onnx-${name} main.c)
  target_compile_definitions(onnx-${name} PRIVATE OC_MAIN=oc_${name}_main)
  target_link_libraries(onnx-${name} PRIVATE onnx_compile)
  set_target_properties(onnx-${name} PROPERTIES LINKER_LANGUAGE CXX)
  add_executable(OnnxCompile::onnx-${name} ALIAS onnx-${name})
endforeach()

# Its loops measure the machine, whatever the type of the build.
set_source_files_properties(onnx-run/Limits.cpp PROPERTIES COMPILE_OPTIONS -O2
                                                           SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(CompileFlags.cpp PROPERTIES COMPILE_DEFINITIONS
                            OC_VERSION="${PROJECT_VERSION}")
if(OC_SANITIZERS)
  # It chooses among a function's clones while the library loads, which is
  # before a sanitizer can be called.
  set_property(SOURCE onnx-run/Limits.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
endif()

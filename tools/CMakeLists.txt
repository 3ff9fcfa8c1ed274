oc_add_component(OCFlags CompileFlags.cpp LINK OCCompiler)

function(oc_add_tool name)
  add_executable(${name} ${ARGN})
  oc_use_mlir(${name})
  target_link_libraries(${name} PRIVATE OCFlags OCCompiler OCPasses)
endfunction()

oc_add_tool(onnx-compile onnx-compile.cpp)
oc_add_tool(onnx-opt onnx-opt.cpp)
oc_add_tool(
  onnx-run
  onnx-run/Array.cpp
  onnx-run/Benchmark.cpp
  onnx-run/Comparison.cpp
  onnx-run/Limits.cpp
  onnx-run/Npy.cpp
  onnx-run/Profile.cpp
  onnx-run/Protobuf.cpp
  onnx-run/Values.cpp
  onnx-run/onnx-run.cpp)
target_link_libraries(onnx-run PRIVATE OCFrontend ONNX::onnx_proto protobuf::libprotobuf)

# Its loops measure the machine, whatever the type of the build.
set_source_files_properties(onnx-run/Limits.cpp PROPERTIES COMPILE_OPTIONS -O2
                                                           SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(CompileFlags.cpp PROPERTIES COMPILE_DEFINITIONS
                            OC_VERSION="${PROJECT_VERSION}")

foreach(name Importer Npy)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${name}.cpp)
  oc_use_mlir(fuzz-${name})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
endforeach()
target_sources(fuzz-Importer PRIVATE Mutator.cpp)
target_link_libraries(fuzz-Importer PRIVATE OCCompiler ONNX::onnx ONNX::onnx_proto
                                            protobuf::libprotobuf)
target_sources(fuzz-Npy PRIVATE ../../tools/onnx-run/Array.cpp ../../tools/onnx-run/Npy.cpp)

find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_ep_c_api.h REQUIRED
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)

# It has a private C++ library, and reaches ONNX Runtime only through a table.
add_library(
  onnx_compile_provider MODULE
  Compiler.cpp
  FusedKernel.cpp
  NamedSizes.cpp
  Options.cpp
  Plugin.cpp
  Process.cpp
  Provider.cpp
  cache/Cache.cpp
  cache/Eviction.cpp
  cache/Files.cpp
  cache/Folders.cpp
  cache/Sha256.cpp
  graph/Dataflow.cpp
  graph/ModelWriter.cpp
  graph/OperatorList.cpp
  graph/Partitions.cpp)
target_include_directories(onnx_compile_provider PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(onnx_compile_provider SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(onnx_compile_provider PRIVATE OCHeaders pthread)
target_compile_definitions(onnx_compile_provider PRIVATE ORT_API_MANUAL_INIT
                                                         OC_VERSION="${PROJECT_VERSION}")
target_compile_options(onnx_compile_provider PRIVATE -O2)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(onnx_compile_provider PRIVATE -static-libstdc++ LINKER:--no-undefined
                    LINKER:--version-script=${exports} LINKER:--gc-sections)
set_target_properties(
  onnx_compile_provider PROPERTIES LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY
                                                           ${PROJECT_BINARY_DIR}/lib)
add_dependencies(onnx_compile_provider onnx-compile)

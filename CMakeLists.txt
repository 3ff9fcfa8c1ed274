cmake_minimum_required(VERSION 3.29)
project(OnnxCompile VERSION 0.2.0 LANGUAGES C CXX)

option(OC_BUILD_PYTHON "Build the Python package" ON)
option(OC_BUILD_PROVIDER "Build the plugin for ONNX Runtime, which needs its headers" ON)
option(OC_BUILD_TESTS "Build the tests and examples" ON)
set(OC_SANITIZERS "" CACHE STRING "Value of -fsanitize= for the compiler")

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Whether a package asks for -pthread depends on what the cache holds, and the
# flag must agree with the precompiled header. Linking the library is enough.
set(THREADS_HAVE_PTHREAD_ARG OFF)

find_package(MLIR REQUIRED CONFIG)
find_package(LLD REQUIRED CONFIG)
find_package(Protobuf REQUIRED CONFIG)
find_package(ONNX REQUIRED CONFIG)
find_package(re2 REQUIRED CONFIG)
find_package(utf8proc REQUIRED CONFIG)

include(cmake/Components.cmake)

include(cmake/OnnxCompileModel.cmake)

add_subdirectory(dialects)
add_subdirectory(frontend)
add_subdirectory(passes)
add_subdirectory(runtime)
add_subdirectory(lib)
add_subdirectory(tools)
if(OC_BUILD_PROVIDER)
  add_subdirectory(provider)
endif()
include(cmake/Install.cmake)

if(OC_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(OC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(test)
endif()

# A project of its own, which uses an installed onnx-compile:
#
#   cmake -S examples -B out -DCMAKE_PREFIX_PATH=<prefix> && cmake --build out
cmake_minimum_required(VERSION 3.21)
project(OnnxCompileExamples C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(OnnxCompile REQUIRED)
endif()

onnx_compile_model(upscaler upscaler.onnxtxt CPU x86-64-v2 x86-64-v3 x86-64-v4)
add_executable(upscale upscale.c)
target_link_libraries(upscale PRIVATE upscaler)

add_executable(in-process in_process.cpp)
target_link_libraries(in-process PRIVATE OnnxCompile::compiler)

add_executable(generate generate.c)
target_link_libraries(generate PRIVATE OnnxCompile::headers)

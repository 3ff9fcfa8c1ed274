set(upscaler ${CMAKE_CURRENT_BINARY_DIR}/libupscaler.so)
add_custom_command(
  OUTPUT ${upscaler} libupscaler.h
  COMMAND onnx-compile ${CMAKE_CURRENT_SOURCE_DIR}/upscaler.onnxtxt
          --name upscaler -o ${upscaler}
  DEPENDS onnx-compile upscaler.onnxtxt)

add_executable(upscale upscale.c libupscaler.h)
target_include_directories(upscale SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_directories(upscale PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(upscale PRIVATE upscaler m)

add_executable(in-process in_process.cpp)
target_link_libraries(in-process PRIVATE OnnxCompile::compiler)

# Gives the function onnx_compile_model, and these targets:
#
#   OnnxCompile::headers       model.h and session.h, to load and run libraries
#   OnnxCompile::compiler      compiler.h too, to compile from C++
#   OnnxCompile::onnx-compile  and the other two tools

include(${CMAKE_CURRENT_LIST_DIR}/OnnxCompileTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/OnnxCompileModel.cmake)

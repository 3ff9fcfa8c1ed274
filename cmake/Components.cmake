# How the compiler's components are built: shared flags, one precompiled
# header, and TableGen.

list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

# These settings let ccache share objects that use a precompiled header between
# checkouts.
find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CCACHE} base_dir=${PROJECT_SOURCE_DIR}
      sloppiness=pch_defines,time_macros,include_file_mtime,include_file_ctime)
endif()

add_compile_options(-Wall -Wextra -Wno-unused-parameter
                    -Wno-missing-field-initializers)

# The public headers, which need nothing else.
add_library(OCHeaders INTERFACE)
target_include_directories(OCHeaders INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(OCHeaders INTERFACE ${CMAKE_DL_LIBS})

add_library(OCOptions INTERFACE)
target_include_directories(OCOptions INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(
  OCOptions SYSTEM INTERFACE ${PROJECT_BINARY_DIR} ${LLVM_INCLUDE_DIRS}
                             ${MLIR_INCLUDE_DIRS})
target_compile_options(
  OCOptions INTERFACE -fPIC
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
target_link_libraries(OCOptions INTERFACE OCHeaders MLIR LLVM)
if(OC_SANITIZERS)
  target_compile_options(OCOptions INTERFACE -fsanitize=${OC_SANITIZERS}
                                             -fno-sanitize-recover=all)
  target_link_options(OCOptions INTERFACE -fsanitize=${OC_SANITIZERS})
endif()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(OCPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(OCPrecompiled PRIVATE OCOptions)
target_precompile_headers(OCPrecompiled PRIVATE
                          ${CMAKE_CURRENT_LIST_DIR}/Precompiled.h)

# Builds `target` against MLIR and the project's private headers.
function(oc_use_mlir target)
  target_link_libraries(${target} PRIVATE OCOptions)
  target_precompile_headers(${target} REUSE_FROM OCPrecompiled)
  # The precompiled header is -fPIC, and an executable must agree with it.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
endfunction()

# oc_add_component(NAME SOURCES... [LINK TARGETS...])
function(oc_add_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK)
  add_library(${name} STATIC ${arg_UNPARSED_ARGUMENTS})
  oc_use_mlir(${name})
  target_link_libraries(${name} PRIVATE ${arg_LINK})
endfunction()

# oc_tablegen(TARGET FILE.td OUTPUT "FLAGS" [OUTPUT "FLAGS"]...)
function(oc_tablegen target definitions)
  set(LLVM_TARGET_DEFINITIONS ${definitions})
  while(ARGN)
    list(POP_FRONT ARGN output flags)
    separate_arguments(flags)
    mlir_tablegen(${output} ${flags} -I${PROJECT_SOURCE_DIR}
                  -I${LLVM_INCLUDE_DIR})
  endwhile()
  add_public_tablegen_target(${target})
endfunction()

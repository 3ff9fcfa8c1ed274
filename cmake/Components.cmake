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
      ${CCACHE} base_dir=${PROJECT_SOURCE_DIR} pch_external_checksum=true
      sloppiness=pch_defines,time_macros,include_file_mtime,include_file_ctime)
endif()

add_compile_options(-Wall -Wextra -Wno-unused-parameter
                    -Wno-missing-field-initializers)

# The public headers, which need nothing else.
add_library(OCHeaders INTERFACE)
add_library(OnnxCompile::headers ALIAS OCHeaders)
target_include_directories(OCHeaders INTERFACE
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(OCHeaders INTERFACE $<$<PLATFORM_ID:Linux>:${CMAKE_DL_LIBS}>)

# MLIR, LLD and LLVM as archives, of which the linker takes what is used. That is
# half the size of their shared libraries, and starts sooner. MLIR's and LLD's are
# named by file, since their targets would bring in the shared LLVM.
llvm_map_components_to_libnames(
  llvm_archives aarch64asmparser aarch64codegen webassemblyasmparser webassemblycodegen
  x86asmparser x86codegen debuginfodwarf debuginfopdb dwp frontendopenmp libdriver lto objcopy
  option orcjit passes windowsdriver)
add_library(OCUpstream INTERFACE)
foreach(name IN LISTS MLIR_EXPORTED_TARGETS ITEMS lldCOFF lldELF lldWasm lldCommon)
  get_target_property(type ${name} TYPE)
  if(type STREQUAL STATIC_LIBRARY)
    get_target_property(file ${name} LOCATION)
    target_link_libraries(OCUpstream INTERFACE ${file})
  endif()
endforeach()
# LLD initializes every target of LLVM's, which would link them all.
set(unused ${LLVM_TARGETS_TO_BUILD})
list(REMOVE_ITEM unused AArch64 WebAssembly X86)
foreach(name IN LISTS unused)
  foreach(part AsmParser AsmPrinter Target TargetInfo TargetMC)
    string(APPEND initializers "void LLVMInitialize${name}${part}(void) {}\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT UnusedTargets.c CONTENT "${initializers}")
add_library(OCUnusedParts STATIC ${PROJECT_BINARY_DIR}/UnusedTargets.c lib/link/NoManifests.cpp)
target_include_directories(OCUnusedParts SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(OCUpstream INTERFACE OCUnusedParts ${llvm_archives})
add_link_options(LINKER:--as-needed)

add_library(OCOptions INTERFACE)
target_include_directories(OCOptions INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(
  OCOptions SYSTEM INTERFACE ${PROJECT_BINARY_DIR} ${LLVM_INCLUDE_DIRS}
                             ${MLIR_INCLUDE_DIRS})
target_compile_options(
  OCOptions INTERFACE -fPIC
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
target_link_libraries(OCOptions INTERFACE OCHeaders OCUpstream)
if(OC_SANITIZERS)
  target_compile_options(OCOptions INTERFACE -fsanitize=${OC_SANITIZERS}
                                             -fsanitize=fuzzer-no-link
                                             -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${OC_SANITIZERS})
endif()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(OCPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(OCPrecompiled PRIVATE OCOptions)
add_dependencies(OCPrecompiled OCNNGenerated OCNNInterfacesGenerated)
target_precompile_headers(OCPrecompiled PRIVATE
                          ${CMAKE_CURRENT_LIST_DIR}/Precompiled.h)

# The precompiled header holds absolute paths, so it is never taken from the
# cache, and objects are keyed by what it is made of.
set_target_properties(OCPrecompiled PROPERTIES CXX_COMPILER_LAUNCHER "")
file(GLOB precompiled_sources CONFIGURE_DEPENDS dialects/nn/*.td)
list(APPEND precompiled_sources cmake/Precompiled.h dialects/Namespaces.h
     dialects/nn/Dialect.h dialects/nn/Ops.h dialects/nn/Tensor.h dialects/symbolic/Dim.h)
foreach(source IN LISTS precompiled_sources)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  cmake_path(ABSOLUTE_PATH source)
  file(SHA256 ${source} hash)
  string(APPEND precompiled_hash ${hash})
endforeach()
file(WRITE ${PROJECT_BINARY_DIR}/CMakeFiles/OCPrecompiled.dir/cmake_pch.hxx.pch.sum
     "${precompiled_hash} ${MLIR_INCLUDE_DIRS} ${LLVM_PACKAGE_VERSION}\n")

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

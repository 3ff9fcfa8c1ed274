# onnx_compile_model(TARGET MODEL [SHARED] [NAME name] [CPU cpu...] [FLAGS flag...])
#
# Compiles MODEL at build time, and again when it, its external data, the flags
# or the compiler change. Linking TARGET gives the header <name>.h and the
# function <name>_model. The name is TARGET's unless it is given. The library is
# static unless it is SHARED, and is for the system that CMake builds for. For
# Windows it is always <name>.dll, which $<TARGET_RUNTIME_DLLS> lists.
function(onnx_compile_model target model)
  cmake_parse_arguments(PARSE_ARGV 2 arg SHARED NAME "CPU;FLAGS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "onnx_compile_model: unknown arguments ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT arg_NAME)
    string(MAKE_C_IDENTIFIER ${target} arg_NAME)
  endif()
  if(arg_CPU)
    list(JOIN arg_CPU , cpus)
    list(APPEND arg_FLAGS --cpu ${cpus})
  endif()
  cmake_path(ABSOLUTE_PATH model)

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.model)
  file(MAKE_DIRECTORY ${folder})
  string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" processor)
  if(processor STREQUAL x64 OR (WIN32 AND NOT processor AND CMAKE_SIZEOF_VOID_P EQUAL 8))
    set(processor x86_64)
  endif()
  if(NOT processor OR NOT CMAKE_SYSTEM_NAME MATCHES "^(Linux|Windows)$")
    message(FATAL_ERROR "onnx_compile_model: CMAKE_SYSTEM_NAME must be Linux or Windows, and "
                        "CMAKE_SYSTEM_PROCESSOR must be set")
  endif()
  set(platform ${processor}-linux-gnu)
  if(WIN32)
    set(platform ${processor}-windows)
    set(library ${folder}/${arg_NAME}.dll)
    set(kind SHARED)
  elseif(arg_SHARED)
    # A static library suits either C library. musl defines no macro of its own.
    if(CMAKE_C_COMPILER_LOADED OR CMAKE_CXX_COMPILER_LOADED)
      include(CheckSymbolExists)
      check_symbol_exists(__GLIBC__ features.h ONNX_COMPILE_HAS_GLIBC)
      if(NOT ONNX_COMPILE_HAS_GLIBC)
        set(platform ${processor}-linux-musl)
      endif()
    endif()
    set(library ${folder}/lib${arg_NAME}.so)
    set(kind SHARED)
  else()
    set(library ${folder}/lib${arg_NAME}.a)
    set(kind STATIC)
  endif()
  if(WIN32)
    set(companions ${folder}/${arg_NAME}.h ${folder}/${arg_NAME}.lib)
    set(properties IMPORTED_IMPLIB ${folder}/${arg_NAME}.lib)
  else()
    file(CONFIGURE OUTPUT ${folder}/${arg_NAME}.h CONTENT "#include \"lib${arg_NAME}.h\"\n")
    set(companions ${folder}/lib${arg_NAME}.h)
    set(properties IMPORTED_SONAME lib${arg_NAME}.so)
  endif()
  # The depfile's target must not hold the build folder's name, since CMake does not read all of
  # Make's escapes.
  cmake_path(RELATIVE_PATH library BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} OUTPUT_VARIABLE output)
  add_custom_command(
    OUTPUT ${library} ${companions}
    COMMAND OnnxCompile::onnx-compile ${model} -o ${output} --name ${arg_NAME}
            --target ${platform} --depfile ${library}.d ${arg_FLAGS}
    DEPENDS ${model} OnnxCompile::compiler
    DEPFILE ${library}.d
    COMMENT "Compiling model ${target}"
    VERBATIM)
  add_custom_target(${target}.compile ALL DEPENDS ${library})

  add_library(${target} ${kind} IMPORTED GLOBAL)
  add_dependencies(${target} ${target}.compile)
  set_target_properties(
    ${target} PROPERTIES IMPORTED_LOCATION ${library} ${properties}
                         INTERFACE_INCLUDE_DIRECTORIES ${folder}
                         INTERFACE_LINK_LIBRARIES "$<$<PLATFORM_ID:Linux>:m;pthread>")
endfunction()

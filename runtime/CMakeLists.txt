# The compiler embeds the runtime. For Linux it is two relocatable objects for each
# architecture: `core` goes into every model, and `text` into those that use strings.
# They may use only what lib/link/SystemStubs.cpp lists. For Windows and WebAssembly
# it is an archive.
set(core_sources
    arch/cpu_features.c
    arch/float_mode.c
    block.c
    call.c
    checking.c
    context.c
    inputs.c
    launch.c
    message.c
    os/thread_pool.c
    outputs.c
    random.c
    services.c
    state.c
    state_edits.c
    supplied.c
    tasks.c
    tensors.c
    watch.c)
set(text_sources
    text/automata.c
    text/boundary.c
    text/builtin.c
    text/case.c
    text/concat.c
    text/murmur.c
    text/ngrams.c
    text/numbers.c
    text/order.c
    text/pool.c
    text/search.c
    text/split.c
    text/token_rows.c
    text/tokenizer.c)
set(linux_core_sources ${core_sources} os/cpu_count.c os/linux.c)
set(linux_text_sources ${text_sources} os/linux_digits.c)
# The linker then leaves out the operators that a model does not call.
set(text_flags -ffunction-sections -fdata-sections)
file(GLOB_RECURSE headers *.h ${PROJECT_SOURCE_DIR}/include/onnx_compile/model.h)

set(flags -std=c11 -O2 -Wall -Wextra -Werror -Wno-missing-field-initializers
          -Wno-unused-parameter -fno-stack-protector -I${PROJECT_SOURCE_DIR}
          -I${PROJECT_SOURCE_DIR}/include)

find_path(OC_AARCH64_SYSROOT NAMES usr/include/pthread.h include/pthread.h
          PATHS ${CMAKE_PREFIX_PATH} /usr NO_DEFAULT_PATH
          PATH_SUFFIXES aarch64-conda-linux-gnu/sysroot aarch64-linux-gnu
          DOC "The C library's headers for AArch64" REQUIRED)
set(aarch64_flags --target=aarch64-linux-gnu --sysroot=${OC_AARCH64_SYSROOT}
                  -mno-outline-atomics)

foreach(architecture x86_64 aarch64)
  foreach(part core text)
    set(object ${part}-${architecture}.o)
    list(APPEND files ${object})
    add_custom_command(
      OUTPUT ${object}
      COMMAND ${CMAKE_C_COMPILER} ${${architecture}_flags} ${${part}_flags} ${flags}
              -fPIC -U_FORTIFY_SOURCE -D_GNU_SOURCE -r -nostdlib -fuse-ld=lld
              ${linux_${part}_sources} -o ${CMAKE_CURRENT_BINARY_DIR}/${object}
      DEPENDS ${linux_${part}_sources} ${headers}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  endforeach()
endforeach()

find_program(LLVM_AR llvm-ar REQUIRED HINTS ${LLVM_TOOLS_BINARY_DIR})
find_program(LLVM_DLLTOOL llvm-dlltool REQUIRED HINTS ${LLVM_TOOLS_BINARY_DIR})

# add_archive(NAME SOURCES file... FLAGS flag... [IMPORTS file.def...])
function(add_archive name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;FLAGS;IMPORTS")
  set(sources ${core_sources} ${text_sources} os/libc/missing.c ${arg_SOURCES})
  list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  list(TRANSFORM sources REPLACE ".*/(.*)\\.c$" "\\1.o" OUTPUT_VARIABLE members)
  foreach(definitions IN LISTS arg_IMPORTS)
    cmake_path(GET definitions STEM dll)
    list(APPEND members ${dll}.lib)
    list(APPEND import COMMAND ${LLVM_DLLTOOL} -m i386:x86-64 -d ${definitions} -l ${dll}.lib)
  endforeach()
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(
    OUTPUT ${name}.a
    COMMAND ${CMAKE_C_COMPILER} ${arg_FLAGS} ${flags} ${text_flags} -nostdlibinc
            -idirafter ${CMAKE_CURRENT_SOURCE_DIR}/os/libc -c ${sources}
    ${import}
    COMMAND ${CMAKE_COMMAND} -E rm -f ../${name}.a
    COMMAND ${LLVM_AR} qcsL --format=gnu ../${name}.a ${members}
    DEPENDS ${sources} ${headers} ${arg_IMPORTS}
    WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
endfunction()

file(GLOB imports CONFIGURE_DEPENDS os/imports/*.def)
add_archive(windows SOURCES os/windows.c IMPORTS ${imports}
            FLAGS --target=x86_64-pc-windows-msvc -fno-ms-compatibility
                  -mno-incremental-linker-compatible)
add_archive(
  wasm
  SOURCES os/wasm/digits.c os/wasm/exports.c os/wasm/heap.c os/wasm/libc.c os/wasm/libm.c
          os/wasm/system.c
  FLAGS --target=wasm32 -mcpu=mvp -mbulk-memory -mnontrapping-fptoint -msign-ext
        -fno-builtin-strlen -fno-builtin-calloc -fno-builtin-bcmp)
add_custom_target(OCRuntimeFiles DEPENDS ${files} windows.a wasm.a)

# The same sources for the unit tests and for clang-tidy.
add_library(OCRuntime OBJECT EXCLUDE_FROM_ALL ${linux_core_sources} ${linux_text_sources})
target_include_directories(OCRuntime PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(OCRuntime PUBLIC OCHeaders)
target_compile_definitions(OCRuntime PRIVATE _GNU_SOURCE)

# The runtime is two relocatable objects for each architecture, which the compiler
# embeds. It links `core` into every model, and `text` into those that use
# strings. They may use only what lib/link/SystemStubs.cpp lists.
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
    os/cpu_count.c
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
# The linker then leaves out the operators that a model does not call.
set(text_flags -ffunction-sections -fdata-sections)
file(GLOB_RECURSE headers *.h ${PROJECT_SOURCE_DIR}/include/onnx_compile/model.h)

find_path(OC_AARCH64_SYSROOT NAMES usr/include/pthread.h include/pthread.h
          PATHS ${CMAKE_PREFIX_PATH} /usr NO_DEFAULT_PATH
          PATH_SUFFIXES aarch64-conda-linux-gnu/sysroot aarch64-linux-gnu
          DOC "The C library's headers for AArch64" REQUIRED)
set(aarch64_flags --target=aarch64-linux-gnu --sysroot=${OC_AARCH64_SYSROOT}
                  -mno-outline-atomics)

foreach(architecture x86_64 aarch64)
  foreach(part core text)
    set(object ${part}-${architecture}.o)
    list(APPEND objects ${object})
    add_custom_command(
      OUTPUT ${object}
      COMMAND ${CMAKE_C_COMPILER} ${${architecture}_flags} ${${part}_flags}
              -std=c11 -O2 -fPIC -Wall -Wextra -Werror
              -Wno-missing-field-initializers -fno-stack-protector
              -U_FORTIFY_SOURCE -D_GNU_SOURCE -I${PROJECT_SOURCE_DIR}
              -I${PROJECT_SOURCE_DIR}/include -r -nostdlib -fuse-ld=lld
              ${${part}_sources} -o ${CMAKE_CURRENT_BINARY_DIR}/${object}
      DEPENDS ${${part}_sources} ${headers}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  endforeach()
endforeach()
add_custom_target(OCRuntimeObjects DEPENDS ${objects})

# The same sources for the unit tests and for clang-tidy.
add_library(OCRuntime OBJECT EXCLUDE_FROM_ALL ${core_sources} ${text_sources})
target_include_directories(OCRuntime PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(OCRuntime PUBLIC OCHeaders)
target_compile_definitions(OCRuntime PRIVATE _GNU_SOURCE)

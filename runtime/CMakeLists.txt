# The runtime is one relocatable object for each architecture, which the
# compiler embeds and links into every model. It may use only what
# lib/link/SystemStubs.cpp lists.
set(sources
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
file(GLOB_RECURSE headers *.h ${PROJECT_SOURCE_DIR}/include/onnx_compile/model.h)

find_path(OC_AARCH64_SYSROOT NAMES usr/include/pthread.h include/pthread.h
          PATHS ${CMAKE_PREFIX_PATH} /usr NO_DEFAULT_PATH
          PATH_SUFFIXES aarch64-conda-linux-gnu/sysroot aarch64-linux-gnu
          DOC "The C library's headers for AArch64" REQUIRED)
set(aarch64_flags --target=aarch64-linux-gnu --sysroot=${OC_AARCH64_SYSROOT}
                  -mno-outline-atomics)

foreach(architecture x86_64 aarch64)
  add_custom_command(
    OUTPUT ${architecture}.o
    COMMAND ${CMAKE_C_COMPILER} ${${architecture}_flags} -std=c11 -O2 -fPIC
            -Wall -Wextra -Werror -Wno-missing-field-initializers
            -fno-stack-protector -U_FORTIFY_SOURCE -D_GNU_SOURCE
            -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include
            -r -nostdlib -fuse-ld=lld ${sources}
            -o ${CMAKE_CURRENT_BINARY_DIR}/${architecture}.o
    DEPENDS ${sources} ${headers}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()
add_custom_target(OCRuntimeObjects DEPENDS x86_64.o aarch64.o)

# The same sources for the unit tests and for clang-tidy.
add_library(OCRuntime OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(OCRuntime PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(OCRuntime PUBLIC OCHeaders)
target_compile_definitions(OCRuntime PRIVATE _GNU_SOURCE)

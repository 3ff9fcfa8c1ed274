# The runtime is one relocatable object, which the compiler embeds and links
# into every model. It may use only what lib/SystemStubs.cpp lists.
add_library(OCRuntime OBJECT block.c context.c cpus.c float_mode.c inputs.c message.c
                             services.c threads.c)
target_include_directories(OCRuntime PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(OCRuntime PUBLIC OCHeaders)
target_compile_definitions(OCRuntime PRIVATE _GNU_SOURCE)
target_compile_options(OCRuntime PRIVATE -O2 -g0 -fno-stack-protector
                                         -U_FORTIFY_SOURCE)

set(object ${CMAKE_CURRENT_BINARY_DIR}/runtime.o)
add_custom_command(
  OUTPUT ${object}
  COMMAND ${CMAKE_LINKER} -r $<TARGET_OBJECTS:OCRuntime> -o ${object}
  DEPENDS OCRuntime $<TARGET_OBJECTS:OCRuntime>
  COMMAND_EXPAND_LISTS)
add_custom_target(OCRuntimeObject DEPENDS ${object})
set(OC_RUNTIME_OBJECT ${object} PARENT_SCOPE)

# Run by `cmake --install`. Copies the shared libraries that the compiler needs
# into lib/onnx-compile, under names of their own so that they neither replace a
# program's copies nor are replaced by them.

if(POLICY CMP0207)
  cmake_policy(SET CMP0207 NEW)
endif()
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${built} RESOLVED_DEPENDENCIES_VAR needed
     PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|dl|m|rt|pthread|gcc_s))\\.so")

set(prefix $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX})
file(MAKE_DIRECTORY ${prefix}/lib/onnx-compile)
foreach(source IN LISTS needed)
  cmake_path(GET source FILENAME name)
  string(REGEX REPLACE "^lib" "liboc-" own ${name})
  list(APPEND renames --replace-needed ${name} ${own})
  list(APPEND copies ${prefix}/lib/onnx-compile/${own})
  file(COPY_FILE ${source} ${prefix}/lib/onnx-compile/${own})
  execute_process(COMMAND ${patchelf} --set-soname ${own} ${prefix}/lib/onnx-compile/${own}
                  COMMAND_ERROR_IS_FATAL ANY)
endforeach()
list(APPEND CMAKE_INSTALL_MANIFEST_FILES ${copies})

function(redirect path)
  foreach(change "${renames}" "--set-rpath;${path}")
    execute_process(COMMAND ${patchelf} ${change} ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
endfunction()

redirect("$ORIGIN" ${copies})
redirect("$ORIGIN/onnx-compile" ${prefix}/lib/libonnx_compile.so)
redirect("$ORIGIN/../lib" ${prefix}/bin/onnx-compile ${prefix}/bin/onnx-opt ${prefix}/bin/onnx-run)

# The provider needs nothing of ours, and nothing of the environment that built it.
set(provider ${prefix}/lib/libonnx_compile_provider.so)
if(EXISTS ${provider})
  execute_process(COMMAND ${patchelf} --remove-rpath ${provider} COMMAND_ERROR_IS_FATAL ANY)
endif()

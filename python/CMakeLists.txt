find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/onnx_compile)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS NOMINSIZE Native.cpp)
target_link_libraries(_native PRIVATE OCHeaders Python::NumPy)
target_compile_options(_native PRIVATE -O2)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
set_target_properties(nanobind-static PROPERTIES COMPILE_WARNING_AS_ERROR OFF)

# The built package is links to the sources, the extension, and the compiler.
file(MAKE_DIRECTORY ${package})
foreach(name __init__.py _cache.py _native.pyi _session.py _values.py backend.py
             py.typed)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/onnx_compile/${name}
       ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)

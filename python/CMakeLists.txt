find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule NumPy)

# The stable ABI and a private C++ library let one build serve every Python.
set(package ${PROJECT_BINARY_DIR}/python/onnx_compile)
Python_add_library(_native MODULE USE_SABI 3.11 WITH_SOABI
                   Array.cpp Caller.cpp Library.cpp Module.cpp Operators.cpp
                   Strings.cpp)
target_include_directories(_native PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(_native SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_link_libraries(_native PRIVATE OCHeaders)
target_compile_definitions(_native PRIVATE OC_VERSION="${PROJECT_VERSION}")
target_compile_options(_native PRIVATE -O2 -fvisibility=hidden)
target_link_options(_native PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

# The built package is links to the sources, the extension, and the compiler.
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS onnx_compile/*.py* onnx_compile/py.typed
     onnx_compile/capi)
foreach(source IN LISTS sources ITEMS ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

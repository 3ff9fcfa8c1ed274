find_package(GTest REQUIRED)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
find_program(LIT lit REQUIRED)
find_program(FILECHECK FileCheck REQUIRED
             HINTS ${LLVM_TOOLS_BINARY_DIR} ${LLVM_INSTALL_PREFIX}/libexec/llvm)
cmake_path(GET FILECHECK PARENT_PATH llvm_test_tools)

add_executable(unit-tests unit/CancellationTest.cpp unit/CheckingTest.cpp
                          unit/CpusTest.cpp unit/DimPropertyTest.cpp
                          unit/DimTest.cpp unit/InterfaceTest.cpp unit/OperatorTest.cpp
                          unit/RegexTest.cpp unit/StateTest.cpp unit/StringsTest.cpp
                          unit/ThreadsTest.cpp)
oc_use_mlir(unit-tests)
target_link_libraries(unit-tests PRIVATE OCCompiler OCNNDialect OCRuntime
                                         OCFrontend re2::re2 GTest::gtest_main)

# The Python tests build these themselves. This is for warnings and clang-tidy.
file(GLOB programs CONFIGURE_DEPENDS python/programs/*.c releases/*/program.*)
add_library(test-programs OBJECT ${programs})
target_link_libraries(test-programs PRIVATE OCHeaders)

# So is this, for which a pipeline must be trained and compiled.
set(churn ${PROJECT_SOURCE_DIR}/examples/churn)
add_custom_command(
  OUTPUT libchurn.h
  COMMAND Python::Interpreter ${churn}.py
  COMMAND $<TARGET_FILE:onnx-compile> churn.onnx -o libchurn.so --name churn
  DEPENDS ${churn}.py)
add_library(churn-example OBJECT ${churn}.c libchurn.h)
target_include_directories(churn-example SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

if(OC_BUILD_PROVIDER)
  target_sources(unit-tests PRIVATE unit/Sha256Test.cpp ../provider/cache/Sha256.cpp)
  # A Python test builds this too.
  add_library(provider-host OBJECT python/provider/host.c)
  target_include_directories(provider-host SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
endif()

add_subdirectory(fuzz)

add_test(NAME unit COMMAND unit-tests)
add_test(NAME lit COMMAND ${LIT} -sv ${CMAKE_CURRENT_SOURCE_DIR}/lit
                          --param output=${CMAKE_CURRENT_BINARY_DIR}/lit)
add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest -q -n auto
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

set(environment
    PATH=path_list_prepend:${llvm_test_tools}
    PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
    PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python
    CC=set:${CMAKE_C_COMPILER})
if(OC_SANITIZERS)
  list(APPEND environment LDFLAGS=set:-fsanitize=${OC_SANITIZERS})
endif()
set_tests_properties(lit python PROPERTIES ENVIRONMENT_MODIFICATION
                                           "${environment}")

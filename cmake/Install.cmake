# The installed tree, which can be moved and needs only glibc and libgcc.

include(CMakePackageConfigHelpers)
find_program(PATCHELF patchelf REQUIRED)

set_target_properties(OCHeaders PROPERTIES EXPORT_NAME headers)
set_target_properties(onnx_compile PROPERTIES EXPORT_NAME compiler)
install(TARGETS OCHeaders onnx_compile onnx-compile onnx-opt onnx-run
        EXPORT OnnxCompileTargets LIBRARY DESTINATION lib INCLUDES DESTINATION include)
if(OC_BUILD_PROVIDER)
  install(TARGETS onnx_compile_provider LIBRARY DESTINATION lib)
endif()
install(DIRECTORY include/ DESTINATION include)
install(FILES LICENSE NOTICE DESTINATION share/licenses/onnx-compile)
install(DIRECTORY packaging/licenses/ DESTINATION share/licenses/onnx-compile)

set(version_file ${PROJECT_BINARY_DIR}/OnnxCompileConfigVersion.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY AnyNewerVersion)
install(EXPORT OnnxCompileTargets NAMESPACE OnnxCompile:: DESTINATION lib/cmake/OnnxCompile)
install(FILES cmake/OnnxCompileConfig.cmake cmake/OnnxCompileModel.cmake ${version_file}
        DESTINATION lib/cmake/OnnxCompile)

install(CODE "set(patchelf \"${PATCHELF}\")
              set(CMAKE_OBJDUMP \"${CMAKE_OBJDUMP}\")
              set(built \"$<TARGET_FILE:onnx_compile>\")")
install(SCRIPT cmake/Bundle.cmake)

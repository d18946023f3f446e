# What is installed beside the targets: the CMake package, and the manual with the files that it names.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/quantcheck)
write_basic_package_version_file(quantcheck-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT quantcheck NAMESPACE quantcheck:: FILE quantcheck-targets.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_LIST_DIR}/quantcheck-config.cmake ${PROJECT_BINARY_DIR}/quantcheck-config-version.cmake
  DESTINATION ${package_folder})

set(data_folder ${CMAKE_INSTALL_DATADIR}/quantcheck)
if(QUANTCHECK_PROGRAM)
  install(FILES README.md DESTINATION ${data_folder})
  install(DIRECTORY docs fixtures reports DESTINATION ${data_folder} USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
endif()

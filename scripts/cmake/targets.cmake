# Where each kind of product is built and installed, and what it may export. Every path between them is relative, so
# an installed tree, or bin/ and lib/ of a build, can be moved.
include(GNUInstallDirs)
set(module_folder ${CMAKE_INSTALL_LIBDIR}/quantcheck)

# Gives the target its public headers, and the name quantcheck::NAME for other projects. The rest goes to install().
function(quantcheck_publish target name headers)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/${headers}>)
  add_library(quantcheck::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT quantcheck ${ARGN} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY ${headers}/ TYPE INCLUDE)
endfunction()

# The target is FILE in FOLDER of the build, and looks for its libraries in the remaining arguments.
function(quantcheck_place target file folder)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file} BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${ARGN}"
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
endfunction()

# Hidden visibility is not enough: OpenMP's locks and C++'s inline templates would still be exported.
function(quantcheck_export_only target headers)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
  if(QUANTCHECK_TESTS)
    add_test(NAME exports.${target} COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:${target}>
      -DHEADERS=${headers} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/test_exports.cmake)
  endif()
endfunction()

# quantcheck::NAME is the shared library libFILE, with the headers of the calling folder's include/. Any further
# argument is a pkg-config name that it requires.
function(quantcheck_library target name file description)
  quantcheck_place(${target} ${file} lib $ORIGIN $ORIGIN/quantcheck)
  list(JOIN ARGN " " requires)
  set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
  target_include_directories(${target} PRIVATE include)
  quantcheck_publish(${target} ${name} include RUNTIME_DEPENDENCY_SET quantcheck_needs)
  quantcheck_export_only(${target} ${CMAKE_CURRENT_SOURCE_DIR}/include)

  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR})
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/library.pc.in ${file}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# The program finds a backend by name, in the folder quantcheck/ beside libquantcheck.
function(quantcheck_backend target name)
  quantcheck_place(${target} ${name} lib/quantcheck $ORIGIN $ORIGIN/..)
  set_target_properties(${target} PROPERTIES PREFIX "")
  install(TARGETS ${target} LIBRARY DESTINATION ${module_folder})
  quantcheck_export_only(${target} ${PROJECT_SOURCE_DIR}/ref/interface)
endfunction()

function(quantcheck_program target)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set(search $ORIGIN/${to_libraries} $ORIGIN/${to_libraries}/quantcheck $ORIGIN/../lib)
  list(REMOVE_DUPLICATES search)
  quantcheck_place(${target} quantcheck bin ${search})
  add_executable(quantcheck::program ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME program)
  install(TARGETS ${target} EXPORT quantcheck RUNTIME_DEPENDENCY_SET quantcheck_needs)
endfunction()

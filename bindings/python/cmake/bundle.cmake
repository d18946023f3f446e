# Copies the libraries that came with the compiler, or with a package of headers, to where the engine looks for them.
set(program "")
if(EXISTS ${CMAKE_INSTALL_PREFIX}/bin/quantcheck)
  set(program EXECUTABLES ${CMAKE_INSTALL_PREFIX}/bin/quantcheck)
endif()
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${engine} ${program} RESOLVED_DEPENDENCIES_VAR needed
  PRE_INCLUDE_REGEXES "^lib(g?omp|jansson|xxhash)\\." PRE_EXCLUDE_REGEXES .)
foreach(library IN LISTS needed)
  get_filename_component(name ${library} NAME)
  file(REAL_PATH ${library} real)
  file(INSTALL ${real} TYPE FILE RENAME ${name} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/quantcheck)
endforeach()

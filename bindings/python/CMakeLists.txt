# The component `python` is the folder native/ of the package: a small prefix, without links, which a wheel cannot hold.
set(packed COMPONENT python EXCLUDE_FROM_ALL)

foreach(target quantcheck quantcheck_engine quantcheck_cuda)
  if(TARGET ${target})
    install(PROGRAMS $<TARGET_FILE:${target}> RENAME $<TARGET_SONAME_FILE_NAME:${target}> DESTINATION lib ${packed})
  endif()
endforeach()
foreach(target backend_cuda backend_cublaslt)
  if(TARGET ${target})
    install(PROGRAMS $<TARGET_FILE:${target}> DESTINATION lib/quantcheck ${packed})
  endif()
endforeach()

if(engine_alone)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/no-program.txt "${advice}")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/no-program.txt DESTINATION . ${packed})
  if(runtime_xxhash)
    target_link_libraries(engine_parts PUBLIC ${runtime_xxhash})
  endif()
else()
  install(PROGRAMS $<TARGET_FILE:quantcheck_program> DESTINATION bin ${packed})
endif()

# What a machine with no compiler may lack, and the terms of what is bundled or linked in.
install(CODE "set(engine \"$<TARGET_FILE:quantcheck_engine>\")" ${packed})
install(SCRIPT cmake/bundle.cmake ${packed})
foreach(package libjansson-dev libxxhash-dev zlib1g-dev libgomp1)
  install(FILES /usr/share/doc/${package}/copyright OPTIONAL RENAME ${package}.txt DESTINATION third-party ${packed})
endforeach()

set(QUANTCHECK_TEST_PYTHON "" CACHE FILEPATH "A Python with NumPy, ml_dtypes, pytest and xdist, for the package's tests")
if(QUANTCHECK_TESTS AND QUANTCHECK_TEST_PYTHON)
  add_test(NAME python WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${QUANTCHECK_TEST_PYTHON} -m pytest -q -ra -p no:cacheprovider)
  set_tests_properties(python PROPERTIES COST 100 ENVIRONMENT
    "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR};QUANTCHECK_PREFIX=${PROJECT_BINARY_DIR};OMP_WAIT_POLICY=passive")
endif()

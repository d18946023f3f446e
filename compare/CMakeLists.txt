option(QUANTCHECK_FUZZ "Build the libFuzzer targets, as scripts/fuzz does" OFF)

# Makes FUNCTION.c in the calling folder's build. FUNCTION, which HEADER declares, gives each of the files by its path.
function(quantcheck_embed function header)
  string(REPLACE ";" "|" files "${ARGN}")
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake)
  add_custom_command(OUTPUT ${function}.c DEPENDS ${ARGN} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${files} -DFUNCTION=${function} -DHEADER=${header}
            -DOUTPUT=${function}.c -P ${script})
endfunction()

find_package(Threads REQUIRED)
add_subdirectory(engine)
if(NOT engine_alone)
  add_subdirectory(program)
endif()
if(QUANTCHECK_TESTS)
  add_subdirectory(tests)
  add_subdirectory(tests/api)
endif()
if(QUANTCHECK_TESTS OR QUANTCHECK_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

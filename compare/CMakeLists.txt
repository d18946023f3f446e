option(QUANTCHECK_FUZZ "Build the libFuzzer targets, as scripts/fuzz does" OFF)

find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY NAMES libjansson.a jansson REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_package(Threads REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(GLOB embedded CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/fixtures/sweeps/*.sweep ${PROJECT_SOURCE_DIR}/reports/plots/*.gp
  ${PROJECT_SOURCE_DIR}/reports/page.html)
string(REPLACE ";" "|" embedded_argument "${embedded}")
add_custom_command(OUTPUT ${generated}/embedded.c DEPENDS ${embedded} embed.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${embedded_argument}
          -DOUTPUT=${generated}/embedded.c -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
add_custom_target(quantcheck_version BYPRODUCTS ${generated}/version.h VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
          -DOUTPUT=${generated}/version.h -P ${CMAKE_CURRENT_SOURCE_DIR}/version.cmake)

file(GLOB sources CONFIGURE_DEPENDS engine/*/*.c program/*/*.c)
list(FILTER sources EXCLUDE REGEX "program/cli/main\\.c$")
add_library(harness STATIC ${sources} ${generated}/embedded.c)
add_dependencies(harness quantcheck_version)
target_include_directories(harness PUBLIC engine program ${generated})
target_include_directories(harness SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_compile_definitions(harness PUBLIC _GNU_SOURCE XXH_INLINE_ALL)
# These two let the input patterns vectorise, and change no value.
target_compile_options(harness PRIVATE -fno-math-errno -fno-trapping-math)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  # Messages are cut to their buffer on purpose.
  target_compile_options(harness PRIVATE -Wno-format-truncation)
endif()
target_link_libraries(harness PUBLIC quantcheck ${JANSSON_LIBRARY} OpenMP::OpenMP_C Threads::Threads ${CMAKE_DL_LIBS} m)

add_executable(quantcheck_program program/cli/main.c)
target_link_libraries(quantcheck_program PRIVATE harness)
quantcheck_program(quantcheck_program)

if(QUANTCHECK_TESTS)
  add_subdirectory(tests)
endif()
if(QUANTCHECK_TESTS OR QUANTCHECK_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY NAMES libjansson.a jansson REQUIRED)
find_path(ZLIB_INCLUDE_DIR zlib.h REQUIRED)
find_library(ZLIB_ARCHIVE NAMES libz.a z REQUIRED)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/reports/plots/*.gp ${PROJECT_SOURCE_DIR}/reports/page.html)
quantcheck_embed(embedded_file system/paths.h ${pages})
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_target(quantcheck_version BYPRODUCTS ${generated}/version.h VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
          -DOUTPUT=${generated}/version.h -P ${CMAKE_CURRENT_SOURCE_DIR}/../version.cmake)

file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(FILTER sources EXCLUDE REGEX "cli/main\\.c$")
add_library(harness STATIC ${sources} embedded_file.c)
add_dependencies(harness quantcheck_version)
target_include_directories(harness PUBLIC . ${generated})
target_include_directories(harness SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR} ${ZLIB_INCLUDE_DIR})
target_link_libraries(harness PUBLIC engine_parts ${JANSSON_LIBRARY} ${ZLIB_ARCHIVE} ${CMAKE_DL_LIBS})
# The engine's parts call this, and come later on the linker's line.
target_link_options(harness INTERFACE LINKER:--undefined=end_without_memory)

add_executable(quantcheck_program cli/main.c)
target_link_libraries(quantcheck_program PRIVATE harness)
quantcheck_program(quantcheck_program)

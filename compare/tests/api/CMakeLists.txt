# These see the public headers and the shared library alone, as a user does.
add_library(engine_test_support INTERFACE)
target_link_libraries(engine_test_support INTERFACE test_main quantcheck_engine Threads::Threads m)
target_compile_definitions(engine_test_support INTERFACE _GNU_SOURCE)
quantcheck_tests(engine engine_test_support)

add_executable(example_judge ${PROJECT_SOURCE_DIR}/docs/examples/judge.c)
target_link_libraries(example_judge PRIVATE quantcheck_engine)
add_test(NAME engine.example COMMAND example_judge)
set_tests_properties(engine.example PROPERTIES PASS_REGULAR_EXPRESSION "wrong.*match rounding=toward-zero")

add_test(NAME engine.layers COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DNM=${CMAKE_NM}
  -DENGINE=$<TARGET_FILE:quantcheck_engine> -P ${CMAKE_CURRENT_SOURCE_DIR}/layers.cmake)

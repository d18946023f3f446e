add_library(test_main STATIC main.c)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_main PUBLIC PkgConfig::TEST_LIBRARIES)

# Makes each test_NAME.c of the calling folder a program, and the test PREFIX.NAME.
function(quantcheck_tests prefix support)
  file(GLOB sources CONFIGURE_DEPENDS test_*.c)
  foreach(source IN LISTS sources)
    string(REGEX REPLACE ".*/test_([^/]*)\\.c$" "\\1" name ${source})
    add_executable(test_${prefix}_${name} ${source})
    target_link_libraries(test_${prefix}_${name} PRIVATE ${support})
    add_test(NAME ${prefix}.${name} COMMAND test_${prefix}_${name})
    # Some tests start more threads than there are cores, where spinning ones starve the rest.
    set_tests_properties(${prefix}.${name} PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
  endforeach()
endfunction()

add_library(reference_test_support STATIC calls.c formulas.c model.c variants.c)
target_link_libraries(reference_test_support PUBLIC test_main quantcheck OpenMP::OpenMP_C m)
quantcheck_tests(ref reference_test_support)

add_executable(example_quantize ${PROJECT_SOURCE_DIR}/docs/examples/quantize.c)
target_link_libraries(example_quantize PRIVATE quantcheck)
add_test(NAME ref.example COMMAND example_quantize)

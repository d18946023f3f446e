add_library(faulty_backend MODULE faulty_backend.c)
target_link_libraries(faulty_backend PRIVATE quantcheck)
target_compile_definitions(faulty_backend PRIVATE _GNU_SOURCE)

add_library(crowded_backend MODULE crowded_backend.c)
target_link_libraries(crowded_backend PRIVATE quantcheck)

add_library(faults STATIC faults/casts.c faults/quantizers.c faults/memory.c faults/gemms.c faults/serving.c
  faults/weights.c)
target_link_libraries(faults PUBLIC quantcheck m)
target_compile_definitions(faults PRIVATE _GNU_SOURCE)
add_library(planted_backend MODULE faults/backend.c)
target_link_libraries(planted_backend PRIVATE faults)

add_library(datapath_backend MODULE datapath_backend.c)
target_link_libraries(datapath_backend PRIVATE quantcheck_interface m)

add_library(flushing_backend MODULE flushing_backend.c)
target_link_libraries(flushing_backend PRIVATE quantcheck OpenMP::OpenMP_C m)

# Built here so that the compiler's warnings and the linter see it.
add_library(example_backend MODULE ${PROJECT_SOURCE_DIR}/docs/examples/plugin.c)
target_link_libraries(example_backend PRIVATE quantcheck_interface m)

add_library(harness_test_support STATIC support.c)
target_link_libraries(harness_test_support PUBLIC test_main harness)
target_compile_definitions(harness_test_support PUBLIC
  PROGRAM_FOLDER="$<TARGET_FILE_DIR:quantcheck_program>"
  FAULTY_BACKEND="$<TARGET_FILE:faulty_backend>"
  FLUSHING_BACKEND="$<TARGET_FILE:flushing_backend>"
  PLANTED_BACKEND="$<TARGET_FILE:planted_backend>"
  DATAPATH_BACKEND="$<TARGET_FILE:datapath_backend>"
  $<$<BOOL:${QUANTCHECK_SANITIZE}>:SANITIZED>
  FIXTURES="${PROJECT_SOURCE_DIR}/fixtures"
  SCRATCH_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/scratch")
add_dependencies(harness_test_support quantcheck_program faulty_backend flushing_backend planted_backend datapath_backend)
quantcheck_tests(compare harness_test_support)
target_link_libraries(test_compare_fault_catalogue PRIVATE faults)
add_library(damaged_gemms STATIC damaged_gemms.c gemm_routes.c)
target_link_libraries(damaged_gemms PUBLIC harness_test_support)
foreach(name agreeing_inputs gemm_attacks gemm_identify)
  target_link_libraries(test_compare_${name} PRIVATE damaged_gemms)
endforeach()
target_compile_definitions(test_compare_jobs PRIVATE CROWDED_BACKEND="$<TARGET_FILE:crowded_backend>")
add_dependencies(test_compare_jobs crowded_backend)
target_sources(test_compare_formula_search PRIVATE random_formulas.c)

add_test(NAME compare.smoke COMMAND quantcheck_program run --backend cpu --level smoke --out smoke)
set_tests_properties(compare.smoke PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive COST 100)

# From here, so that a build without CUDA still checks gpu/'s includes and reports its tests as skipped.
add_subdirectory(${PROJECT_SOURCE_DIR}/gpu/tests ${PROJECT_BINARY_DIR}/gpu/tests)

add_library(quantcheck_interface INTERFACE)
quantcheck_publish(quantcheck_interface interface interface)

# The inner loops, once for each instruction set.
set(flags_portable "")
set(flags_avx2 -mavx2 -mfma)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512)
set(instruction_sets portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
endif()
file(GLOB kernel_sources CONFIGURE_DEPENDS fast/*_kernels.c)
foreach(isa IN LISTS instruction_sets)
  add_library(quantcheck_kernels_${isa} OBJECT ${kernel_sources})
  target_include_directories(quantcheck_kernels_${isa} PRIVATE . common include interface)
  target_compile_definitions(quantcheck_kernels_${isa} PRIVATE QC_ISA_SUFFIX=${isa})
  target_compile_options(quantcheck_kernels_${isa} PRIVATE ${flags_${isa}} -fopenmp-simd -fno-trapping-math
    -fno-math-errno)
  list(APPEND kernel_objects $<TARGET_OBJECTS:quantcheck_kernels_${isa}>)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.c approximate/*.c formula/*.c packing/*.c gemm/*.c fast/*.c fast/formula/*.c)
list(REMOVE_ITEM sources ${kernel_sources})
add_library(quantcheck SHARED ${sources} ${kernel_objects})
include(formula/embed.cmake)
quantcheck_embed_formulas(${CMAKE_CURRENT_SOURCE_DIR}/formula/recipes.txt ${CMAKE_CURRENT_BINARY_DIR}/recipes.inc)
target_include_directories(quantcheck PRIVATE . common ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(quantcheck PUBLIC quantcheck_interface PRIVATE OpenMP::OpenMP_C m)
# Lets the library inline its own exported functions.
target_compile_options(quantcheck PRIVATE -fno-semantic-interposition)
# The scalar code is many small functions in many files, which link-time optimisation makes several times faster.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_BUILD_TYPE STREQUAL Release AND NOT QUANTCHECK_SANITIZE)
  set_target_properties(quantcheck PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
endif()
quantcheck_library(quantcheck quantcheck quantcheck "The bit-exact reference of low-precision GPU arithmetic")

if(QUANTCHECK_TESTS)
  add_subdirectory(tests)
endif()

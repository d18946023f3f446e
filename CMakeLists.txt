cmake_minimum_required(VERSION 3.22)
project(quantcheck VERSION 0.1.0 LANGUAGES C DESCRIPTION "Bit-exact verification of low-precision GPU arithmetic")

set(QUANTCHECK_CUDA AUTO CACHE STRING "Build the GPU backends: ON, OFF, or AUTO where nvcc is found")
option(QUANTCHECK_TESTS "Build the tests, which need Check and MPFR" OFF)
option(QUANTCHECK_SANITIZE "Build host code with ASan and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
foreach(language C CXX CUDA)
  set(CMAKE_${language}_VISIBILITY_PRESET hidden)
endforeach()

# Contraction or fast math would change results.
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off;-fno-fast-math>"
  "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wconversion;-Wno-missing-field-initializers;-Werror>")
if(QUANTCHECK_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:-fsanitize=address,undefined;-fno-sanitize-recover=all;-g>")
  add_link_options(-fsanitize=address,undefined)
endif()

set(CMAKE_INSTALL_RPATH "$ORIGIN;$ORIGIN/..;$ORIGIN/../lib")

function(quantcheck_library target name)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} VERSION ${PROJECT_VERSION} SOVERSION 0
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  install(TARGETS ${target} LIBRARY DESTINATION lib)
endfunction()

# The program finds a backend by name in ../lib/quantcheck, beside its own folder.
function(quantcheck_backend target name)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} PREFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/quantcheck)
  install(TARGETS ${target} LIBRARY DESTINATION lib/quantcheck)
endfunction()

find_package(OpenMP REQUIRED COMPONENTS C)
if(QUANTCHECK_TESTS)
  enable_testing()
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(TEST_LIBRARIES REQUIRED IMPORTED_TARGET check mpfr)
endif()

if(QUANTCHECK_CUDA STREQUAL AUTO)
  include(CheckLanguage)
  check_language(CUDA)
endif()
set(with_cuda OFF)
if(QUANTCHECK_CUDA AND (CMAKE_CUDA_COMPILER OR NOT QUANTCHECK_CUDA STREQUAL AUTO))
  set(with_cuda ON)
  set(QUANTCHECK_GPU_ARCHS 90a CACHE STRING "The GPUs to compile for, from 89, 90a, 100a and 120a")
  enable_language(CXX CUDA)
  # CMake before 3.26 cannot spell the "a" of an architecture's own instructions.
  set(CMAKE_CUDA_ARCHITECTURES OFF)
  foreach(arch IN LISTS QUANTCHECK_GPU_ARCHS)
    add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-gencode=arch=compute_${arch}$<COMMA>code=sm_${arch}>)
  endforeach()
endif()

add_subdirectory(ref)
if(with_cuda)
  add_subdirectory(gpu)
else()
  message(STATUS "quantcheck: building without the GPU backends")
endif()
add_subdirectory(compare)

install(TARGETS quantcheck_program RUNTIME DESTINATION bin)
install(DIRECTORY ref/interface/ ref/include/ DESTINATION include)
if(with_cuda)
  install(DIRECTORY gpu/include/ DESTINATION include)
endif()

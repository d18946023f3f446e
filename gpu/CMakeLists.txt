# Nothing here may see ref/: the only include path from outside is the interface's, and undefined symbols fail the link.
find_package(CUDAToolkit REQUIRED)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CUDA_STANDARD 17)

function(gpu_target target)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${target} PUBLIC quantcheck_interface PRIVATE CUDA::cudart_static)
  target_link_options(${target} PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-Xcompiler=-Wall;-Xfatbin=-compress-all>")
endfunction()

add_library(gpu_operands OBJECT common/types.cpp common/scale_map.cu)
gpu_target(gpu_operands)
add_library(gpu_device OBJECT common/device.cpp common/ceiling.cu common/has_code.cu)
gpu_target(gpu_device)

file(GLOB kernel_sources CONFIGURE_DEPENDS quant/*.cu formulas/*.cu formulas/*.cpp weights/*.cu gemm/*.cu)
add_library(quantcheck_cuda SHARED cuda/api.cpp ${kernel_sources} $<TARGET_OBJECTS:gpu_operands>)
gpu_target(quantcheck_cuda)
quantcheck_library(quantcheck_cuda cuda quantcheck-cuda "quantcheck's GPU kernels")

add_executable(example_linear example/linear.c)
target_link_libraries(example_linear PRIVATE quantcheck_cuda CUDA::cudart_static)

add_library(backend_cuda MODULE cuda/backend.cpp $<TARGET_OBJECTS:gpu_device>)
gpu_target(backend_cuda)
target_link_libraries(backend_cuda PRIVATE quantcheck_cuda)
quantcheck_backend(backend_cuda cuda)

# Its MX and 128-block scale modes came with CUDA 12.9.
if(TARGET CUDA::cublasLt AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.9)
  file(GLOB cublaslt_sources CONFIGURE_DEPENDS cublaslt/*.cpp cublaslt/*.cu)
  add_library(backend_cublaslt MODULE ${cublaslt_sources} $<TARGET_OBJECTS:gpu_device> $<TARGET_OBJECTS:gpu_operands>)
  gpu_target(backend_cublaslt)
  target_link_libraries(backend_cublaslt PRIVATE CUDA::cublasLt)
  quantcheck_backend(backend_cublaslt cublaslt)
  # Many toolkits are on no search path of the loader's.
  set_property(TARGET backend_cublaslt APPEND PROPERTY INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
endif()

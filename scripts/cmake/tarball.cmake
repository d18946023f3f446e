# CPack's tarball: all that is installed, and the libraries that a machine with no compiler may lack.
option(QUANTCHECK_PACK_CUBLASLT "Put NVIDIA's cuBLASLt, about 500 MB, into the tarball" OFF)
set(bundled DESTINATION ${module_folder} COMPONENT bundled EXCLUDE_FROM_ALL)

# OpenMP comes with the compiler. Jansson and zlib are linked statically where the system has an archive of them.
install(RUNTIME_DEPENDENCY_SET quantcheck_needs ${bundled}
  PRE_INCLUDE_REGEXES "^lib(g?omp|jansson|z)\\." PRE_EXCLUDE_REGEXES .)

if(QUANTCHECK_PACK_CUBLASLT)
  if(NOT TARGET backend_cublaslt)
    message(FATAL_ERROR "QUANTCHECK_PACK_CUBLASLT needs a build with CUDA 12.9 or later")
  endif()
  find_package(CUDAToolkit REQUIRED)
  file(REAL_PATH ${CUDA_cublasLt_LIBRARY} cublaslt)
  install(FILES ${cublaslt} RENAME libcublasLt.so.${CUDAToolkit_VERSION_MAJOR} ${bundled})
endif()

# The terms of what is bundled or linked in, where the system keeps them as Debian does.
set(packages libjansson-dev libxxhash-dev zlib1g-dev libgomp1)
if(CMAKE_C_COMPILER_ID STREQUAL Clang)
  list(TRANSFORM packages REPLACE libgomp1 libomp-dev)
endif()
foreach(package IN LISTS packages)
  install(FILES /usr/share/doc/${package}/copyright OPTIONAL RENAME ${package}.txt
    DESTINATION ${data_folder}/third-party COMPONENT bundled EXCLUDE_FROM_ALL)
endforeach()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME quantcheck-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} quantcheck ALL / ${PROJECT_BINARY_DIR} quantcheck bundled /)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES /\\.git /build[^/]*/ /quantcheck-out/ _cache/ /__pycache__/)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)

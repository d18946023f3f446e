add_test(NAME gpu.includes COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/includes.cmake)

add_test(NAME gpu.archs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/archs.sh ${CMAKE_COMMAND})

if(TARGET backend_cuda)
  get_directory_property(targets DIRECTORY ${PROJECT_SOURCE_DIR}/gpu BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(SHARED|MODULE)_LIBRARY$")
      add_test(NAME gpu.links.${target} COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DNM=${CMAKE_NM}
        -DOBJDUMP=${CMAKE_OBJDUMP} -DLIBRARY=$<TARGET_FILE:${target}> -DREFERENCE=$<TARGET_FILE:quantcheck>
        "-DPATHS=$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>;$<TARGET_PROPERTY:${target},SOURCES>"
        -P ${CMAKE_CURRENT_SOURCE_DIR}/links.cmake)
    endif()
  endforeach()
  find_package(CUDAToolkit REQUIRED)
  add_executable(test_dispatch test_dispatch.c)
  target_link_libraries(test_dispatch PRIVATE quantcheck_cuda PkgConfig::TEST_LIBRARIES)
  add_test(NAME gpu.dispatch COMMAND test_dispatch)
  add_executable(known_formulas known_formulas.c)
  target_link_libraries(known_formulas PRIVATE quantcheck quantcheck_cuda PkgConfig::TEST_LIBRARIES)
  add_test(NAME gpu.known_formulas COMMAND known_formulas)
  add_executable(launches launches.cpp paper_gpu.cpp $<TARGET_OBJECTS:quantcheck_cuda> $<TARGET_OBJECTS:gpu_operands>)
  gpu_target(launches)
  target_include_directories(launches PRIVATE ../include)
  target_link_libraries(launches PRIVATE quantcheck_engine)
  foreach(name cudaGetDevice cudaGetLastError cudaDeviceGetAttribute cudaFuncSetAttribute cudaMemsetAsync
      cudaGetDriverEntryPointByVersion cudaLaunchKernelExC __cudaPushCallConfiguration)
    target_link_options(launches PRIVATE LINKER:--wrap=${name})
  endforeach()
  add_test(NAME gpu.launches COMMAND launches)
  foreach(name group_overrun expert_lists chained_quantizers)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE quantcheck_cuda CUDA::cudart_static)
    add_test(NAME gpu.${name} COMMAND ${name})
  endforeach()
  target_link_libraries(chained_quantizers PRIVATE quantcheck)
  foreach(name activations shortcuts)
    add_executable(${name} ${name}.cu)
    gpu_target(${name})
    target_include_directories(${name} PRIVATE ..)
    add_test(NAME gpu.${name} COMMAND ${name})
  endforeach()
  set_tests_properties(gpu.group_overrun gpu.expert_lists gpu.chained_quantizers gpu.activations gpu.shortcuts
    PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
  string(REPLACE ";" " " built_archs "${gpu_archs}")
endif()

function(test_on_gpu name)
  add_test(NAME gpu.${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/on_gpu.sh "${built_archs}" $<TARGET_FILE:quantcheck_program> ${ARGN})
  set_tests_properties(gpu.${name} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
endfunction()

test_on_gpu(fixtures check --backend cuda ${PROJECT_SOURCE_DIR}/fixtures/vectors)
test_on_gpu(smoke run --backend cuda --level smoke --out smoke)

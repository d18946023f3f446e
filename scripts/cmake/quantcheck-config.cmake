include("${CMAKE_CURRENT_LIST_DIR}/quantcheck-targets.cmake")

# A component is a target that a build may leave out: cuda or program.
foreach(quantcheck_component IN LISTS quantcheck_FIND_COMPONENTS)
  if(TARGET quantcheck::${quantcheck_component})
    set(quantcheck_${quantcheck_component}_FOUND TRUE)
  elseif(quantcheck_FIND_REQUIRED_${quantcheck_component})
    set(quantcheck_FOUND FALSE)
    set(quantcheck_NOT_FOUND_MESSAGE "this quantcheck was built without '${quantcheck_component}'")
  endif()
endforeach()

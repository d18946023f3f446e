# What a build by pip does where libraries are missing. The engine needs only xxHash's shared library, which apt and
# rpm depend on. The program needs three libraries' headers, and is left out without them.
set(missing "")
foreach(header xxhash.h jansson.h zlib.h)
  find_path(folder_of_${header} ${header})
  if(NOT folder_of_${header})
    list(APPEND missing ${header})
  endif()
endforeach()
if(NOT missing)
  return()
endif()

list(JOIN missing ", " missing)
string(CONCAT advice "these headers were missing: ${missing}. Run `apt-get install libxxhash-dev libjansson-dev "
  "zlib1g-dev` or `dnf install xxhash-devel jansson-devel zlib-devel`, and then install the package again, with "
  "pip's --force-reinstall --no-cache-dir")

if(NOT folder_of_xxhash.h)
  include(CheckLibraryExists)
  find_library(runtime_xxhash libxxhash.so.0)
  # XXH3 gives other values before version 0.8, which added this function.
  check_library_exists(${runtime_xxhash} XXH3_generateSecret "" has_stable_xxh3)
  if(NOT has_stable_xxh3)
    message(FATAL_ERROR "quantcheck needs xxHash 0.8, and ${advice}")
  endif()
  set(XXHASH_INCLUDE_DIR ${CMAKE_CURRENT_LIST_DIR}/runtime-xxhash)
endif()

set(engine_alone ON)
message(WARNING "The package will lack the command `quantcheck`, since ${advice}")

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Each ops/NAME.c defines NAME_op. These come first in every list, and any others follow.
set(ops cast scale quantize dequantize transcode swizzle unswizzle dot gemm grouped_gemm)
file(GLOB op_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ops ops/*.c)
list(TRANSFORM op_files REPLACE "\\.c$" "")
list(APPEND ops ${op_files})
list(REMOVE_DUPLICATES ops)
list(JOIN ops "_op, " op_names)
list(JOIN ops "_op, &" op_addresses)
configure_file(op_table.c.in op_table.c @ONLY)

file(GLOB sweeps CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/fixtures/sweeps/*.sweep)
quantcheck_embed(embedded_sweep cases/sweep.h ${sweeps})

# The program and the tests use the parts directly, and everyone else through api/.
file(GLOB sources CONFIGURE_DEPENDS */*.c)
file(GLOB api_sources CONFIGURE_DEPENDS api/*.c)
list(REMOVE_ITEM sources ${api_sources})
add_library(engine_parts STATIC ${sources} op_table.c embedded_sweep.c)
target_include_directories(engine_parts PUBLIC . include ${PROJECT_SOURCE_DIR}/ref/common)
target_include_directories(engine_parts SYSTEM PUBLIC ${XXHASH_INCLUDE_DIR})
target_compile_definitions(engine_parts PUBLIC _GNU_SOURCE XXH_INLINE_ALL)
# These two let the input patterns vectorise, and change no value.
target_compile_options(engine_parts PUBLIC -fno-math-errno -fno-trapping-math)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  # Messages are cut to their buffer on purpose.
  target_compile_options(engine_parts PUBLIC -Wno-format-truncation)
endif()
target_link_libraries(engine_parts PUBLIC quantcheck OpenMP::OpenMP_C Threads::Threads m)

add_library(quantcheck_engine SHARED ${api_sources})
target_link_libraries(quantcheck_engine PUBLIC quantcheck PRIVATE engine_parts)
target_link_options(quantcheck_engine PRIVATE LINKER:--wrap=free)
quantcheck_library(quantcheck_engine engine quantcheck-engine "Judges low-precision arithmetic on tensors in memory"
  quantcheck)

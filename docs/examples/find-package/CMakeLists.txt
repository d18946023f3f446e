# Uses an installed quantcheck, or an unpacked tarball: -DCMAKE_PREFIX_PATH=FOLDER
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)

find_package(quantcheck 0.1 REQUIRED)
add_executable(quantize ../quantize.c)
target_link_libraries(quantize PRIVATE quantcheck::quantcheck)

add_executable(judge ../judge.c)
target_link_libraries(judge PRIVATE quantcheck::engine)

add_library(mine MODULE ../plugin.c)
target_link_libraries(mine PRIVATE quantcheck::interface m)

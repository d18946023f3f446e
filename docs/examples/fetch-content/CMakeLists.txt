# Builds the reference library as a part of this project: -DQUANTCHECK_URL=GIT-URL -DQUANTCHECK_TAG=COMMIT
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)

include(FetchContent)
FetchContent_Declare(quantcheck GIT_REPOSITORY ${QUANTCHECK_URL} GIT_TAG ${QUANTCHECK_TAG})
FetchContent_MakeAvailable(quantcheck)

add_executable(quantize ../quantize.c)
target_link_libraries(quantize PRIVATE quantcheck::quantcheck)

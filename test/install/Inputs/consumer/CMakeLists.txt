# A user's project, which gets Ferry from FERRY_URL if that is set, and else from a prefix.
cmake_minimum_required(VERSION 3.25)
project(Consumer C)

if(FERRY_URL)
  include(FetchContent)
  FetchContent_Declare(Ferry GIT_REPOSITORY ${FERRY_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Ferry)
else()
  find_package(Ferry 0.1 REQUIRED)
endif()

set(offload -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu)
add_executable(heat heat.c)
target_compile_options(heat PRIVATE ${offload})
target_link_options(heat PRIVATE ${offload})
target_link_libraries(heat PRIVATE Ferry::omptarget)

cmake_minimum_required(VERSION 4.4)
project(Ferry VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A drop-in replacement for LLVM's OpenMP offload runtime")

option(FERRY_BUILD_TESTS "Build the tests, fake drivers and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(FERRY_WERROR "Treat compiler warnings as errors" OFF)
set(FERRY_SANITIZE "" CACHE STRING "address (with undefined and leak), thread, or nothing")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

# Each layer includes only from those above it.
ferry_add_layer(support src/support)
ferry_add_layer(platform src/platform)
ferry_add_layer(plugins_common plugins/common)
ferry_add_layer(plugin_host plugins/host)
ferry_add_layer(plugin_cuda plugins/cuda)
ferry_add_layer(plugin_amdgpu plugins/amdgpu)
ferry_add_layer(activity src/activity)
ferry_add_layer(mapping src/mapping)
ferry_add_layer(runtime src/runtime)
ferry_add_layer(observers src/observers)
# omp-tools.h lies among clang's own headers, which must not hide another compiler's.
target_compile_options(ferry_observers PRIVATE -idirafter${FERRY_OMPT_INCLUDE_DIR})
add_subdirectory(src/api)

add_subdirectory(tools/ferry)
include(cmake/Install.cmake)

if(FERRY_BUILD_TESTS)
  enable_testing()
  # CI builds the tests four times, so each program's own sources are compiled as one unit.
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
  find_library(FERRY_LIBOMP_FILE NAMES libomp.so.5 omp HINTS ${FERRY_LLVM_ROOT}/lib REQUIRED)
  # The runtime's references are weak, so the linker would leave it out.
  set(FERRY_LIBOMP -Wl,--push-state,--no-as-needed,${FERRY_LIBOMP_FILE},--pop-state)
  cmake_path(GET FERRY_LIBOMP_FILE PARENT_PATH libomp_folder)
  list(APPEND CMAKE_BUILD_RPATH ${libomp_folder})
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64") # The simulated GPUs run x86 code.
    add_subdirectory(test/drivers)
  endif()
  add_subdirectory(tools/gpu_kit)
  add_subdirectory(unittests)
endif()

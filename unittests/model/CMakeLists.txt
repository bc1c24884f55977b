# The executable model of OpenMP's mapping rules, and the checks that hold the runtime against it.
# CTest runs a quick share of them, and `tools/dev stress` the long form; see docs/reliability.md.

# It links nothing of the runtime.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ferry_model STATIC ${sources})
target_include_directories(ferry_model PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(ferry_model PRIVATE -O2 -fno-exceptions)

file(GLOB sources CONFIGURE_DEPENDS checks/*.cpp)
add_executable(model_check ${sources} $<TARGET_OBJECTS:omptarget>)
# It declares the compiler ABI with types of its own, as generated code does.
target_compile_options(model_check PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
target_link_libraries(model_check PRIVATE ferry_model ferry_mock)
target_compile_definitions(model_check PRIVATE FERRY_MODEL_IMAGES="${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(model_check PRIVATE -O0)
if(is_optimised_at_link) # For the entry points.
  target_link_options(model_check PRIVATE ${CMAKE_CXX_COMPILE_OPTIONS_IPO})
endif()

set(simulated cuda amdgpu)
if(NOT TARGET fake_cuda)
  set(simulated "")
endif()

foreach(target host ${simulated})
  add_test(NAME model_${target}_image COMMAND ${PROJECT_SOURCE_DIR}/tools/toolchain.py
    --cache=${PROJECT_BINARY_DIR}/program-cache --target=${target}-image -O2 -ffreestanding
    ${CMAKE_CURRENT_SOURCE_DIR}/Inputs/image.c -o ${CMAKE_CURRENT_BINARY_DIR}/${target}.image)
  set_tests_properties(model_${target}_image PROPERTIES FIXTURES_SETUP model_${target}_image)
endforeach()

# Runs `count` seeds of `part` on each of the targets that follow.
function(ferry_add_model_check part count)
  # libomp is not instrumented, so ThreadSanitizer cannot see how it orders its own memory calls.
  set(environment LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/test/drivers
      TSAN_OPTIONS=atexit_sleep_ms=0:ignore_noninstrumented_modules=1)
  if(part STREQUAL "endings") # A forked child has lost the threads that point to their memory.
    list(APPEND environment ASAN_OPTIONS=detect_leaks=0)
  endif()
  foreach(target IN LISTS ARGN)
    add_test(NAME model_${part}_${target} COMMAND model_check ${part} ${target} ${count})
    set_tests_properties(model_${part}_${target} PROPERTIES
      ENVIRONMENT "${environment}"
      FIXTURES_REQUIRED "model_host_image;model_${target}_image")
  endforeach()
endfunction()

# The counts are whole blocks of seeds, enough for each choice of settings to come up.
ferry_add_model_check(sequences 1200 host mock)
ferry_add_model_check(sequences 600 ${simulated})
ferry_add_model_check(histories 60 host mock-threads ${simulated})
ferry_add_model_check(endings 12 host)
ferry_add_model_check(recovery 24 mock)
ferry_add_model_check(faults 1 mock ${simulated})

if(FERRY_SANITIZE)
  return() # The sanitizers cannot follow the scheduler's coroutines.
endif()

# The mapping layer and what lies under it once more, now with a chance to switch threads anywhere.
set(src ${PROJECT_SOURCE_DIR}/src)
set(common ${PROJECT_SOURCE_DIR}/plugins/common)
file(GLOB sources CONFIGURE_DEPENDS ${src}/support/*.cpp ${src}/activity/*.cpp
     ${src}/mapping/*.cpp ../mock/*.cpp)
add_library(ferry_scheduled OBJECT ${sources} scheduled/main.cpp ${src}/api/map_decoder.cpp
  ${src}/platform/lifetime.cpp ${src}/platform/peek.cpp ${src}/platform/thread.cpp
  ${common}/allocator.cpp ${common}/cache_sweeper.cpp ${common}/chunk_cache.cpp
  ${common}/device.cpp ${common}/held_blocks.cpp ${common}/pinned_map.cpp ${common}/queue.cpp)
target_link_libraries(ferry_scheduled PUBLIC ferry_options)
target_compile_definitions(ferry_scheduled PUBLIC FERRY_SCHEDULED)
target_compile_options(ferry_scheduled PRIVATE -O0 -fsanitize-coverage=trace-pc -Wno-unused-private-field)

add_executable(schedule_check scheduled/scheduler.cpp)
target_link_libraries(schedule_check PRIVATE ferry_scheduled ferry_model)
target_compile_options(schedule_check PRIVATE -O1)
add_test(NAME model_schedules COMMAND schedule_check 3000)

# Each folder here is one GoogleTest program and one CTest test, named <folder>_unittests, unless it
# has a CMakeLists.txt of its own. mock/ is a library of test doubles that all of them link.
find_package(GTest REQUIRED)

# ferry_core is ferry_layers for tests. Its code is generated once, and not in each test's link.
get_target_property(is_optimised_at_link ferry_layers INTERPROCEDURAL_OPTIMIZATION)
if(is_optimised_at_link) # GCC 16 crashes if it partitions a relocatable link.
  add_custom_command(OUTPUT layers.o DEPENDS ferry_layers COMMAND_EXPAND_LISTS
    COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib ${CMAKE_CXX_COMPILE_OPTIONS_IPO} ${FERRY_CODE_OPTIONS}
            $<$<STREQUAL:${CMAKE_CXX_COMPILER_ID},GNU>:-flinker-output=nolto-rel$<SEMICOLON>-flto-partition=none>
            -Wl,--whole-archive $<TARGET_FILE:ferry_layers> -o layers.o)
  add_library(ferry_core STATIC layers.o)
  set_target_properties(ferry_core PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(ferry_core PUBLIC ferry_options ${FERRY_LIBFFI} ${FERRY_LIBOMP})
else()
  add_library(ferry_core INTERFACE)
  target_link_libraries(ferry_core INTERFACE ferry_layers ${FERRY_LIBOMP})
endif()

add_library(ferry_unittest_support INTERFACE)
target_link_libraries(ferry_unittest_support INTERFACE ferry_core GTest::gtest_main)

file(GLOB mock_sources CONFIGURE_DEPENDS mock/*.cpp)
if(mock_sources)
  add_library(ferry_mock STATIC ${mock_sources})
  target_link_libraries(ferry_mock PUBLIC ferry_core)
  target_link_libraries(ferry_unittest_support INTERFACE ferry_mock)
endif()

# Builds the sources that follow `name` into <name>_unittests.
function(ferry_add_unittests name)
  add_executable(${name}_unittests ${ARGN})
  target_link_libraries(${name}_unittests PRIVATE ferry_unittest_support)
  # Test bodies are long and run once, so optimising them costs more time than it saves.
  target_compile_options(${name}_unittests PRIVATE -O0)
  add_test(NAME ${name}_unittests COMMAND ${name}_unittests --gtest_brief=1)
  # ThreadSanitizer cannot see how libomp orders its own threads.
  set_tests_properties(${name}_unittests PROPERTIES ENVIRONMENT_MODIFICATION
    TSAN_OPTIONS=path_list_append:ignore_noninstrumented_modules=1)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM folders mock CMakeLists.txt)
if(NOT TARGET fake_hsa)
  list(REMOVE_ITEM folders amdgpu)
endif()
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  elseif(sources)
    ferry_add_unittests(${folder} ${sources})
  endif()
endforeach()

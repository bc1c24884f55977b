# One libFuzzer program for all of Ferry's parsers. They are compiled again, with the counters that
# guide it. tools/fuzz.py makes the seeds and runs it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT (FERRY_SANITIZE STREQUAL "address" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang"))
  # Never built, but listed for clang-tidy.
  add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(fuzz_sources PRIVATE ferry_options)
  return()
endif()

set(parsers
  plugins/amdgpu/code_object.cpp plugins/amdgpu/target_id.cpp
  plugins/common/bitcode_target.cpp plugins/common/elf_file.cpp plugins/common/image_target.cpp
  plugins/common/gpu/gpu_kernel.cpp plugins/common/gpu/launch_geometry.cpp
  plugins/common/rpc/device_format.cpp plugins/host/shared_object.cpp
  src/api/descriptor.cpp src/api/section_readings.cpp src/api/section_text.cpp
  src/api/stride_records.cpp src/api/strided_decoder.cpp src/mapping/strided.cpp
  src/observers/profile/json_parts.cpp
  src/observers/profile/profile.cpp src/observers/profile/saved_profile.cpp
  src/observers/profile/report_text.cpp src/observers/profile/text_table.cpp
  src/observers/profile/waste_text.cpp src/observers/record/record.cpp src/support/text.cpp
  src/support/address.cpp src/support/error.cpp src/support/message.cpp src/platform/peek.cpp
  src/support/rank.cpp src/support/settings.cpp src/support/setting_kinds.cpp src/support/source_location.cpp)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/)
add_executable(fuzz ${sources} ${parsers})
target_link_libraries(fuzz PRIVATE ferry_options)
target_compile_options(fuzz PRIVATE -fsanitize=fuzzer)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)

add_test(NAME fuzz COMMAND ${PROJECT_SOURCE_DIR}/tools/fuzz.py ${PROJECT_BINARY_DIR})

# One suite for every plugin; see main.cpp. test/conformance runs it on real GPUs.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(conformance ${sources})
target_link_libraries(conformance PRIVATE ferry_core GTest::gtest
                      ferry_private_libstdcxx)
target_compile_options(conformance PRIVATE -O0)

# Images are compiled when the tests run, as building Ferry needs no GPU compiler.
function(ferry_add_conformance_image target)
  add_test(NAME conformance_${target}_image COMMAND ${PROJECT_SOURCE_DIR}/tools/toolchain.py
    --cache=${PROJECT_BINARY_DIR}/program-cache --target=${target}-image -O2 -ffreestanding
    ${CMAKE_CURRENT_SOURCE_DIR}/Inputs/kernels.c -o ${CMAKE_CURRENT_BINARY_DIR}/${target}.image)
  set_tests_properties(conformance_${target}_image PROPERTIES FIXTURES_SETUP ${target}_image)
endfunction()

# libomp is not instrumented, a fake turns a kernel's signal into a fault, and one test asks for
# more memory than there is.
set(sanitizer_options ASAN_OPTIONS=allocator_may_return_null=1
  TSAN_OPTIONS=allocator_may_return_null=1:ignore_noninstrumented_modules=1:report_signal_unsafe=0)

# Runs the suite on `target`, with the remaining arguments as its environment.
function(ferry_add_conformance_run name target)
  add_test(NAME conformance_${name}
           COMMAND conformance ${target} ${CMAKE_CURRENT_BINARY_DIR}/${target}.image)
  set_tests_properties(conformance_${name} PROPERTIES TIMEOUT 180
                       ENVIRONMENT "${sanitizer_options};${ARGN}"
                       FIXTURES_REQUIRED ${target}_image)
endfunction()

ferry_add_conformance_image(host)
ferry_add_conformance_run(host host KMP_BLOCKTIME=0)

if(NOT TARGET fake_cuda)
  return()
endif()
set(fake LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/test/drivers FAKE_DRIVER_DEVICES=2)
foreach(target cuda amdgpu)
  ferry_add_conformance_image(${target})
  ferry_add_conformance_run(fake_${target} ${target} ${fake})
  ferry_add_conformance_run(fake_${target}_threads ${target} ${fake} FAKE_DRIVER_MODE=threads)
endforeach()

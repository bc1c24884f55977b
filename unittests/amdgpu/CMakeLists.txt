file(GLOB sources CONFIGURE_DEPENDS *.cpp)
ferry_add_unittests(amdgpu ${sources})
add_dependencies(amdgpu_unittests fake_hsa)
target_compile_definitions(amdgpu_unittests PRIVATE FAKE_HSA_PATH="$<TARGET_FILE:fake_hsa>")

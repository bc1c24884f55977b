# An ordinary shared object, which the tests load as a device image.
add_library(host_sample_image MODULE sample_image.cpp)
target_link_libraries(host_sample_image PRIVATE ${FERRY_LIBOMP})

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
ferry_add_unittests(host ${sources})
target_compile_definitions(host_unittests PRIVATE SAMPLE_IMAGE="$<TARGET_FILE:host_sample_image>")
add_dependencies(host_unittests host_sample_image)

ferry_add_unittests(cuda architecture_test.cpp vendor_header_test.cpp)

find_path(FERRY_CUDA_INCLUDE_DIR cuda.h HINTS $ENV{CUDA_HOME} /usr/local/cuda PATH_SUFFIXES include)
if(FERRY_CUDA_INCLUDE_DIR)
  target_include_directories(cuda_unittests SYSTEM PRIVATE ${FERRY_CUDA_INCLUDE_DIR})
endif()

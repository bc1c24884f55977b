# LLVM's own CMake package drags in every tool and library; Support alone is wanted here.
set(FERRY_LLVM_ROOT /usr/lib/llvm-22 CACHE PATH "Where LLVM 22 is installed")
find_path(FERRY_LLVM_INCLUDE_DIR llvm/Support/Error.h HINTS ${FERRY_LLVM_ROOT}/include REQUIRED)
find_library(FERRY_LLVM_SUPPORT libLLVMSupport.a HINTS ${FERRY_LLVM_ROOT}/lib REQUIRED)
find_library(FERRY_LLVM_DEMANGLE libLLVMDemangle.a HINTS ${FERRY_LLVM_ROOT}/lib REQUIRED)
find_library(FERRY_LLVM_OBJECT libLLVMObject.a HINTS ${FERRY_LLVM_ROOT}/lib REQUIRED)
find_library(FERRY_LLVM_BINARY_FORMAT libLLVMBinaryFormat.a HINTS ${FERRY_LLVM_ROOT}/lib REQUIRED)
find_library(FERRY_LLVM_BITSTREAM libLLVMBitstreamReader.a HINTS ${FERRY_LLVM_ROOT}/lib REQUIRED)
find_library(FERRY_LIBOMP libomp.so.5 HINTS ${FERRY_LLVM_ROOT}/lib REQUIRED)
find_path(FERRY_OMPT_INCLUDE_DIR omp-tools.h HINTS ${FERRY_LLVM_ROOT}/lib/clang/22/include REQUIRED)
find_program(FERRY_CLANG NAMES clang-22 clang HINTS ${FERRY_LLVM_ROOT}/bin REQUIRED)
set(FERRY_TRIPLE x86_64-pc-linux-gnu)
find_library(FERRY_LIBFFI NAMES libffi_pic.a ffi REQUIRED)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)

add_library(ferry_llvm_support INTERFACE)
target_include_directories(ferry_llvm_support SYSTEM INTERFACE ${FERRY_LLVM_INCLUDE_DIR})
target_compile_definitions(ferry_llvm_support INTERFACE
                           LLVM_DISABLE_ABI_BREAKING_CHECKS_ENFORCING=1 LLVM_BUILD_STATIC)
target_link_libraries(ferry_llvm_support INTERFACE ${FERRY_LLVM_OBJECT} ${FERRY_LLVM_BINARY_FORMAT}
                      ${FERRY_LLVM_BITSTREAM} ${FERRY_LLVM_SUPPORT} ${FERRY_LLVM_DEMANGLE}
                      Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(ferry_llvm_support INTERFACE LINKER:--gc-sections LINKER:--as-needed)

# LLVM's own CMake package drags in every tool and library; Support alone is wanted here.
function(ferry_is_llvm_22 result program)
  execute_process(COMMAND ${program} --version OUTPUT_VARIABLE version ERROR_QUIET)
  if(NOT version MATCHES "(^|version )22\\.")
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
if(NOT FERRY_LLVM_ROOT)
  find_program(llvm_config NAMES llvm-config-22 llvm-config NAMES_PER_DIR NO_CACHE
               VALIDATOR ferry_is_llvm_22)
  if(NOT llvm_config)
    message(FATAL_ERROR "LLVM 22 was not found. Put its llvm-config on PATH, or its folder in "
                        "CMAKE_PREFIX_PATH.")
  endif()
  execute_process(COMMAND ${llvm_config} --prefix OUTPUT_VARIABLE prefix
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(FERRY_LLVM_ROOT ${prefix} CACHE PATH "Where LLVM 22 is installed" FORCE)
endif()
set(in_llvm PATHS ${FERRY_LLVM_ROOT} PATH_SUFFIXES include lib lib64 NO_DEFAULT_PATH REQUIRED)
find_path(FERRY_LLVM_INCLUDE_DIR llvm/Support/Error.h ${in_llvm})
find_library(FERRY_LLVM_SUPPORT libLLVMSupport.a ${in_llvm})
find_library(FERRY_LLVM_DEMANGLE libLLVMDemangle.a ${in_llvm})
find_library(FERRY_LLVM_OBJECT libLLVMObject.a ${in_llvm})
find_library(FERRY_LLVM_BINARY_FORMAT libLLVMBinaryFormat.a ${in_llvm})
find_library(FERRY_LLVM_BITSTREAM libLLVMBitstreamReader.a ${in_llvm})
find_path(FERRY_OMPT_INCLUDE_DIR omp-tools.h REQUIRED
          HINTS ${FERRY_LLVM_ROOT}/lib/clang/22/include ${FERRY_LLVM_ROOT}/include)

# These make the loop drivers' bitcode and the kernels of `ferry doctor`, whatever builds the rest.
set(beside_llvm NAMES_PER_DIR HINTS ${FERRY_LLVM_ROOT}/bin REQUIRED)
find_program(FERRY_CLANG NAMES clang-22 clang VALIDATOR ferry_is_llvm_22 ${beside_llvm})
find_program(FERRY_LLVM_AS NAMES llvm-as-22 llvm-as VALIDATOR ferry_is_llvm_22 ${beside_llvm})
find_program(FERRY_LLD NAMES ld.lld-22 ld.lld ${beside_llvm})
set(FERRY_TRIPLE ${CMAKE_SYSTEM_PROCESSOR}-unknown-linux-gnu)

find_library(FERRY_LIBFFI NAMES libffi_pic.a libffi.a ffi REQUIRED)
find_path(FERRY_FFI_INCLUDE_DIR ffi.h REQUIRED)
find_path(FERRY_HSA_INCLUDE_DIR hsa/hsa.h REQUIRED)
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

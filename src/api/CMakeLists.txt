file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# The soname is LLVM's, so that a program linked against Ferry also runs on LLVM.
add_library(omptarget SHARED ${sources})
set_target_properties(omptarget PROPERTIES
  SOVERSION 22.1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${exports})
target_link_libraries(omptarget PRIVATE ferry_layers ferry_private_libstdcxx)
target_precompile_headers(omptarget REUSE_FROM ferry_headers)
target_link_options(omptarget PRIVATE LINKER:--version-script=${exports}
  LINKER:--exclude-libs,ALL LINKER:-z,nodelete)

# One core serves the programs of every compiler version.
foreach(version 19.1 20.1 21.1 23.1)
  add_custom_command(TARGET omptarget POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
    libomptarget.so.22.1 ${PROJECT_BINARY_DIR}/lib/libomptarget.so.${version})
endforeach()

add_custom_command(TARGET omptarget PRE_LINK VERBATIM
  COMMAND ${CMAKE_COMMAND} -DCLANG=${FERRY_CLANG} -DLLVM_AS=${FERRY_LLVM_AS} -DTRIPLE=${FERRY_TRIPLE}
          -DOUTPUT=${PROJECT_BINARY_DIR}/lib/ferry-loops.bc -P ${PROJECT_SOURCE_DIR}/cmake/LoopBitcode.cmake)

add_subdirectory(offload)

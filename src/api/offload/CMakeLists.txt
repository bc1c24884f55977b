# The ol* API is part of the core, so that it shares devices and memory with OpenMP.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ferry_offload_api OBJECT ${sources})
target_link_libraries(ferry_offload_api PRIVATE ferry_options)
target_precompile_headers(ferry_offload_api REUSE_FROM ferry_headers)
target_sources(omptarget PRIVATE $<TARGET_OBJECTS:ferry_offload_api>)

# A front gives the API its public names. Each has a symbol version of its own, so that one process
# can use both.
function(ferry_add_front target source symbol_version)
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  file(CONFIGURE OUTPUT ${exports} CONTENT "${symbol_version} { global: ol*; local: *; };\n")
  add_library(${target} SHARED front/core.cpp front/${source})
  add_dependencies(${target} omptarget)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                                             UNITY_BUILD OFF)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -fno-exceptions -fvisibility=hidden)
  target_link_libraries(${target} PRIVATE ferry_private_libstdcxx ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed)
endfunction()

ferry_add_front(FerryOffload ferry.cpp FERRY_OFFLOAD_1)
ferry_add_front(LLVMOffload llvm22.cpp VERS1.0)
set_target_properties(LLVMOffload PROPERTIES SOVERSION 22.1)
# The name without a version stays that of 22.1, whose header Debian's clang 22 has.
ferry_add_front(LLVMOffload23 llvm23.cpp VERS1.0)
set_target_properties(LLVMOffload23 PROPERTIES OUTPUT_NAME LLVMOffload SUFFIX .so.23.1)

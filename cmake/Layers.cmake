# What all of Ferry's own C++ is compiled with.
add_library(ferry_options INTERFACE)
target_include_directories(ferry_options INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
set(FERRY_CODE_OPTIONS -fPIC -fno-plt -ffunction-sections -fdata-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # On the launch path GCC's defaults stall: it clears small structs with `rep stos`, and loads as
  # one vector what it has just stored as two words.
  list(APPEND FERRY_CODE_OPTIONS -fno-tree-slp-vectorize
    -mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign
    -mmemcpy-strategy=vector_loop:256:noalign,libcall:-1:noalign)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # That path is many small steps, and takes up to 28% more instructions with GCC's own limits.
  # If GCC guesses at virtual calls, `flatten` takes in the whole program, until memory runs out.
  list(APPEND FERRY_CODE_OPTIONS --param=max-inline-insns-auto=60
    --param=max-inline-insns-single=200 --param=early-inlining-insns=14
    --param=inline-unit-growth=120 -fno-devirtualize-speculatively)
endif()
target_compile_options(ferry_options INTERFACE ${FERRY_CODE_OPTIONS} -fno-exceptions
  -fvisibility=hidden -fvisibility-inlines-hidden)
target_link_options(ferry_options INTERFACE ${FERRY_CODE_OPTIONS}) # The link generates the code.
target_compile_definitions(ferry_options INTERFACE FERRY_VERSION="${PROJECT_VERSION}")
# Abseil's B-trees are all in headers; linking its libraries would slow every start.
target_include_directories(ferry_options SYSTEM INTERFACE
  $<TARGET_PROPERTY:absl::btree,INTERFACE_INCLUDE_DIRECTORIES>)
# Searched last, as either folder may hold the headers of another C library too.
target_compile_options(ferry_options INTERFACE -idirafter${FERRY_FFI_INCLUDE_DIR}
                       -idirafter${FERRY_HSA_INCLUDE_DIR})
# Debian's Abseil includes <ciso646>, which answers with a #warning.
target_compile_options(ferry_options INTERFACE -Wno-cpp)
target_link_libraries(ferry_options INTERFACE ferry_llvm_support)
if(FERRY_SANITIZE OR CMAKE_BUILD_TYPE STREQUAL "Debug")
  # With assertions on, the B-trees report through this.
  target_link_libraries(ferry_options INTERFACE $<LINK_ONLY:absl::raw_logging_internal>)
endif()

# For all that is installed, which then runs where the system's C++ library is older. It also saves
# C programs a third of their start-up time.
add_library(ferry_private_libstdcxx INTERFACE)
if(NOT FERRY_SANITIZE)
  target_link_options(ferry_private_libstdcxx INTERFACE -static-libstdc++ -static-libgcc
    LINKER:--exclude-libs,ALL LINKER:-z,defs $<$<CONFIG:Release>:LINKER:--strip-debug>)
  # Abseil includes <iostream>, which names this only to have the standard streams built at start.
  target_link_options(ferry_private_libstdcxx INTERFACE LINKER:--defsym=_ZSt21ios_base_library_initv=0)
  target_compile_definitions(ferry_private_libstdcxx INTERFACE FERRY_PRIVATE_LIBSTDCXX)
endif()

file(CONFIGURE OUTPUT ferry_headers.cpp CONTENT "")
add_library(ferry_headers OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/ferry_headers.cpp)
target_link_libraries(ferry_headers PRIVATE ferry_options)
target_precompile_headers(ferry_headers PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h)

# Every layer below the exported entry points. Link it to get the parts that you use.
add_library(ferry_layers STATIC)
target_link_libraries(ferry_layers PUBLIC ferry_options ${FERRY_LIBFFI})

# Compiles the sources under `folder` as the object library ferry_<name>, a part of ferry_layers.
function(ferry_add_layer name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  add_library(ferry_${name} OBJECT ${sources})
  target_link_libraries(ferry_${name} PUBLIC ferry_options)
  target_precompile_headers(ferry_${name} REUSE_FROM ferry_headers)
  target_sources(ferry_layers PRIVATE $<TARGET_OBJECTS:ferry_${name}>)
endfunction()

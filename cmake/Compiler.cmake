# Language level, warnings and sanitizers, for everything in this project.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:Clang>:-Wthread-safety>)
# GCC 12 sees overlaps in every std::string concatenation (its bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
if(FERRY_WERROR)
  add_compile_options(-Werror)
endif()

if(FERRY_SANITIZE STREQUAL "address")
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
elseif(FERRY_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
elseif(FERRY_SANITIZE)
  message(FATAL_ERROR "FERRY_SANITIZE is '${FERRY_SANITIZE}'; use 'address' or 'thread'")
endif()
if(FERRY_SANITIZE)
  add_compile_options(${sanitizers} -O1 -g1 -UNDEBUG -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()

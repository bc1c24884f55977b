# A script that compiles the loop drivers to the bitcode OUTPUT, with CLANG and LLVM_AS, for TRIPLE.
execute_process(
  COMMAND ${CLANG} --no-default-config --target=${TRIPLE} -std=c++23 -O2 -fPIC -ffreestanding
          -fno-exceptions -DFERRY_AS_BITCODE -I. -S -emit-llvm -o - api/loop_drivers.cpp
  WORKING_DIRECTORY ${CMAKE_CURRENT_LIST_DIR}/../src OUTPUT_VARIABLE code COMMAND_ERROR_IS_FATAL ANY)
# flang would warn of a triple with another vendor's name, and its program may use the C library.
string(REGEX REPLACE "target triple[^\n]*|\"no-builtins\"" "" code "${code}")
file(WRITE ${OUTPUT}.ll "${code}")
execute_process(COMMAND ${LLVM_AS} ${OUTPUT}.ll -o ${OUTPUT} COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE ${OUTPUT}.ll)

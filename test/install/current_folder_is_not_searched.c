// No file of the build looks for libraries in the current folder, and the command needs no C++
// library from the system.
// REQUIRES: host, ferry, clang-22, fast-paths-on
// UNSUPPORTED: sanitizer, kit, checking
// REASON: it is the same in every configuration, and needs the build folder.
//
// RUN: %S/Inputs/search_paths.sh %lib %build/bin %drivers %build/unittests | FileCheck %s
// CHECK-NOT: relative entry
// CHECK: searched {{[1-9][0-9]*}} files
//
// RUN: readelf --dynamic %build/bin/ferry %lib/*.so | not grep -E 'libstdc|libgcc'
//
// RUN: rm -rf %t.folder && mkdir %t.folder && cd %t.folder
// RUN: %cc-plain -shared -fPIC %s -o libcuda.so.1 && cp libcuda.so.1 libhsa-runtime64.so.1
// RUN: env LD_LIBRARY_PATH= %build/bin/ferry run -- %build/bin/ferry devices 2>&1 \
// RUN:   | FileCheck %s --check-prefix=DEVICES --implicit-check-not=planted
// DEVICES: CPU
#include <stdio.h>

__attribute__((constructor)) static void announce(void) { puts("a planted driver was loaded"); }

// absl::btree_map, without the static initialiser that comes with it.
//
// Abseil's header reaches <iostream> and uses nothing from it. Up to GCC 12's library, including
// that would make every program build the standard streams and their locale at its start.
#pragma once

#ifdef _GLIBCXX_IOSTREAM
#include "absl/container/btree_map.h"
#else
#define _GLIBCXX_IOSTREAM // Its include guard.
#include "absl/container/btree_map.h"
#undef _GLIBCXX_IOSTREAM
#endif

// With a length that is known only at run time, clang up to 22 passes a byte count where the
// number of a strided descriptor's records belongs. The right bytes move, or the update is refused,
// and a descriptor may end where memory does.
// RUN: %compile && %run %t
// REQUIRES: ferry, clang-22
// REASON: LLVM reads as many records as it is told, and clang 19 drops most strides.
#include "Inputs/refusals.h"
#include "compiler_abi.h"

enum { kRows = 4, kColumns = 6 };
static int cube[kRows][kRows][kColumns];
static char text[2 * kRows][kColumns];

// `to` with the records at the end of a page.
#define UPDATE_WITH(array, size, type, ...)                                                        \
  UPDATE({array, atPageEnd((int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__})), size,      \
          type | NON_CONTIG})

static void impossibleDescriptors(void) {
  FATAL("descriptor is damaged", UPDATE({cube, NULL, 2, TO | NON_CONTIG}));
  FATAL("is negative", UPDATE_WITH(cube, -4, TO, 0, -1, 8, 0, 1, 4));
  FATAL("descriptor is damaged", UPDATE_WITH(cube, 1000, TO, 0, 3, 8, 0, 1, 4));
  FATAL("end of memory", UPDATE_WITH(cube, 2, TO, 0, -1, 8, 0, 1, 4));
  FATAL("end of memory", UPDATE_WITH(cube, 3, TO, 0, INT64_C(1) << 61, 24, 0, 2, 8, 0, 1, 4));
  FATAL("end of memory", UPDATE_WITH(cube, INT64_C(1) << 62, TO, 0, INT64_C(1) << 60, 8, 0, 1, 4));
  // Either cube[2:1][0:n] with n = 1, or a[2:n:6] and something else on the stack.
  FATAL("-gline-tables-only", ENTER({cube, cube, sizeof cube, 0});
        UPDATE_WITH(cube, 4, TO, 2, 1, 24, 0, 1, 4, 0, 1, 4));
}

// What clang 19 to 21 make of s.a[1:2][1:2]: the parent's address
// is that of the records, and the member has neither records nor a size.
static void garbledMember(void) {
  int64_t records[] = {1, 2, 24, 1, 2, 4, 0, 1, 4};
  FATAL("clang 19 to 21 garble",
        UPDATE({cube, records, 4, 0}, {cube, records + 9, 0, MEMBER_OF(1) | TO | NON_CONTIG}));
}

static void clearHost(void) {
  memset(cube, 0, sizeof cube);
  memset(text, 0, sizeof text);
}

// Each of these lengths once made a dimension look like the element.
__attribute__((noinline)) static void runTimeLengths(int first, int rows, int length) {
  clearHost();
#pragma omp target update from(cube[first : rows][0 : 1][0 : length : 1])
#pragma omp target update from(text[2 * first:rows : 2][0 : length])
  for (int i = 0; i < kRows; i++)
    for (int k = 0; k < kColumns; k++) {
      int isNamed = i >= first && i < first + rows && k < length;
      CHECK(text[2 * i][k] == isNamed && !text[2 * i + 1][k], "text %d %d %d at %d %d", first, rows,
            length, i, k);
      for (int j = 0; j < kRows; j++)
        CHECK(!!cube[i][j][k] == (isNamed && j == 0), "cube[%d:%d][0:1][0:%d] at %d %d %d", first,
              rows, length, i, j, k);
    }
}

int main(void) {
  impossibleDescriptors();
  garbledMember();
  REQUIRE_DEVICE();
  memset(cube, 1, sizeof cube);
  memset(text, 1, sizeof text);
#pragma omp target enter data map(to : cube, text)
  for (int first = 0; first < kRows; first++)
    for (int rows = 0; first + rows <= kRows; rows++)
      for (int length = 0; length <= kColumns; length++)
        runTimeLengths(first, rows, length);

  clearHost();
  UPDATE_WITH(cube, 12, FROM, 1, 3, 8, 0, 1, 4);
  for (int k = 0; k < kColumns; k++)
    CHECK_TRUE(!!cube[0][0][k] == k % 2);
  UPDATE_WITH(cube, 4, FROM, 2, 1, 24, 0, 1, 4);
  CHECK_TRUE(cube[0][0][2] && !cube[0][2][0]);
#pragma omp target exit data map(delete : cube, text)
}

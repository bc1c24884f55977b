// LLVM's GPU libc prints, works on files, allocates, calls the host and ends the program.
//
// REQUIRES: gpu && clang-22 && ferry
// REASON: Only clang 22 has the GPU libc here, and LLVM's runtime does not format `*` or `%1$d`.
//
// RUN: %cc-gpu-libc %s -o %t
// RUN: %run %t print 2> %t.errors | FileCheck %s --match-full-lines
// RUN: grep -x 'to stderr 3' %t.errors
// RUN: %run %t lanes | sort -u | grep -cE '^[0-9]+ [0-9]+( even| odd.{70})?$' | grep -x 140
// RUN: rm -f %t.txt && %run %t files %t.txt && %run %t call
// On NVIDIA its malloc is the driver's, whose heap has 8 MiB.
// RUN: env LIBOMPTARGET_HEAP_SIZE=64M %run %t heap
// RUN: sh -c '%run %t exit; echo status $?' | FileCheck %s --check-prefix=EXIT
// RUN: not --crash %run %t abort 2>&1 | grep 'a kernel called abort'
#include "check.h"

#pragma omp begin declare target
extern FILE *stdout, *stderr; // NOLINT(readability-redundant-declaration)
unsigned long long __llvm_omp_host_call(void *function, void *data, size_t size);
#pragma omp end declare target

#define TEN "0123456789"
#define SEVERAL_PACKETS TEN TEN TEN TEN TEN TEN TEN

static void print(void) {
#pragma omp target
  {
    // CHECK:      -1 text  2.50 1099511627776 x % |ab  |   42|xy|44 7
    // CHECK-NEXT: 52
    int length = printf("%d %s %5.2f %lld %c %% |%-4s|%*d|%.*s|%hhd %zu\n", -1, "text", 2.5,
                        1LL << 40, 'x', "ab", 5, 42, 2, "xyz", 300, (size_t)7);
    printf("%d\n", length);
    // CHECK-NEXT: |{{(0123456789)+}}|1 2 4e+10 0x1p+0
    printf("%s|%s|%g %d %g %a\n", "", SEVERAL_PACKETS, 1.0f, 2, 4e10, 1.0);
    // CHECK-NEXT: 2 1
    printf("%2$d %1$d\n", 1, 2);
    // CHECK-NEXT: puts
    // CHECK-NEXT: c fputs fwrite
    puts("puts");
    putchar('c');
    fputs(" fputs", stdout);
    fwrite(" fwrite\n", 1, 8, stdout);
    fprintf(stderr, "to stderr %d\n", 3);
  }
  // CHECK-NEXT: from the host
  puts("from the host");
}

// The lanes of a warp ask at once, from different places and with texts of different lengths.
static void printFromLanes(void) {
#pragma omp target teams num_teams(2) thread_limit(70)
#pragma omp parallel
  {
    int team = omp_get_team_num(), thread = omp_get_thread_num();
    if (thread % 3)
      printf("%d %d %s\n", team, thread, thread % 2 ? "odd" SEVERAL_PACKETS : "even");
    else
      printf("%d %d\n", team, thread);
  }
}

#define EXPECT(condition) (wrongLine = wrongLine || (condition) ? wrongLine : __LINE__)

static void useFiles(const char *path) {
  char line[16] = "", rest[100] = "", other[4096];
  snprintf(other, sizeof other, "%s.moved", path);
  int wrongLine = 0;
#pragma omp target map(to : path[0 : strlen(path) + 1]) map(wrongLine)
  {
    FILE *file = fopen(path, "w+");
    EXPECT(fprintf(file, "line %d\n", 1) == 7 && fwrite(SEVERAL_PACKETS, 1, 70, file) == 70);
    EXPECT(fflush(file) == 0 && fseek(file, 1, SEEK_SET) == 0);
    EXPECT(ungetc('L', file) == 'L' && fgets(line, sizeof line, file) == line);
    EXPECT(fread(rest, 1, sizeof rest, file) == 70 && feof(file) && !ferror(file));
    clearerr(file);
    EXPECT(!feof(file) && fgetc(file) == EOF && fclose(file) == 0);
    EXPECT(rename(path, other) == 0 && remove(path) != 0 && remove(other) == 0);
    EXPECT(fopen(other, "r") == NULL);
    EXPECT(system("exit 3") == 3 << 8); // NOLINT(bugprone-command-processor)
  }
  CHECK_EQ(wrongLine, 0);
  CHECK_TRUE(strcmp(line, "Line 1\n") == 0 && strcmp(rest, SEVERAL_PACKETS) == 0);
}

static void useHeap(void) {
  enum { kBlocks = 300, kLarge = 10 << 20 };
  char *blocks[kBlocks];
  int wrong = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(100) map(from : blocks)
  for (int i = 0; i < kBlocks; i++) {
    size_t size = i == 7 ? kLarge : 16 + i * 37 % 5000;
    blocks[i] = malloc(size);
    blocks[i][0] = blocks[i][size - 1] = (char)i;
  }
#pragma omp target teams distribute parallel for reduction(+ : wrong)
  for (int i = 0; i < kBlocks; i++) {
    wrong += blocks[i][0] != (char)i;
    free(blocks[i]);
  }
  CHECK_EQ(wrong, 0);
}

static unsigned long long twice(void *number) { return 2ull * *(int *)number; }

static void callHost(void) {
  uintptr_t function = (uintptr_t)twice;
  long sum = 0;
#pragma omp target parallel for num_threads(70) reduction(+ : sum)
  for (int i = 0; i < 70; i++) {
#if defined(__NVPTX__) || defined(__AMDGCN__)
    sum += __llvm_omp_host_call((void *)function, &i, sizeof i);
#else
    sum += function;
#endif
  }
  CHECK_EQ(sum, 70 * 69);
}

// EXIT: before
// EXIT-NEXT: exiting
// EXIT-NEXT: status 7
static void end(int aborts) {
  puts("before");
#pragma omp target
  {
    if (aborts)
      abort();
    puts("exiting");
    _Exit(7);
  }
}

int main(int count, char **arguments) {
  CHECK_TRUE(count > 1);
  const char *scenario = arguments[1];
  if (strcmp(scenario, "print") == 0)
    print();
  else if (strcmp(scenario, "lanes") == 0)
    printFromLanes();
  else if (strcmp(scenario, "files") == 0)
    useFiles(arguments[2]);
  else if (strcmp(scenario, "heap") == 0)
    useHeap();
  else if (strcmp(scenario, "call") == 0)
    callHost();
  else
    end(strcmp(scenario, "abort") == 0);
}

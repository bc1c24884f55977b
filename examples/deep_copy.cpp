// A mapper sends an array of structs to the device together with what each points at.
// Run it with LIBOMPTARGET_INFO=40 to see every mapping and copy.
//
//   clang++-22 -O2 -g -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu deep_copy.cpp -o deep_copy
//   LD_LIBRARY_PATH=build/lib ./deep_copy
#include <cstdio>

struct Series {
  int length;
  double *samples;
  double mean;
};
#pragma omp declare mapper(Series s) map(s, s.samples[0 : s.length])

int main() {
  double cold[] = {-3, 1, 2}, warm[] = {20, 22, 27, 31};
  Series all[] = {{3, cold, 0}, {4, warm, 0}};

#pragma omp target teams distribute map(tofrom : all[0 : 2])
  for (int s = 0; s < 2; s++)
    for (int i = 0; i < all[s].length; i++)
      all[s].mean += all[s].samples[i] / all[s].length;

  std::printf("means: %.1f and %.1f\n", all[0].mean, all[1].mean);
}

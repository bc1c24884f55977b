// One of two modules that Python loads; see offload.py.
double sum_of_squares(long count) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (long i = 1; i <= count; i++)
    sum += (double)i * (double)i;
  return sum;
}

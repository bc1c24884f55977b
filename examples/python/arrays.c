// One of two modules that Python loads; see offload.py.
void scale_twice(double *values, long count, double factor) {
#pragma omp target data map(tofrom : values[0 : count])
  {
    for (int pass = 0; pass < 2; pass++) {
#pragma omp target teams distribute parallel for nowait depend(inout : values[0])
      for (long i = 0; i < count; i++)
        values[i] *= factor;
    }
#pragma omp taskwait
  }
}

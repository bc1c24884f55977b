// Correct programs of the usual shapes, which tools/check_mutants.py breaks in one place at a time.
// Each clause has one item, and each directive one line.
#include <stdio.h>
#include <stdlib.h>

enum { N = 1500, ROWS = 24, STEPS = 4 };

#pragma omp declare target
double weights[8];
#pragma omp end declare target

static double *ramp(int count, double start) {
  double *values = malloc(count * sizeof *values);
  for (int i = 0; i < count; i++)
    values[i] = start + i % 17;
  return values;
}

static double takeSum(double *values, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++)
    sum += values[i] * (1 + i % 3);
  free(values);
  return sum;
}

// clang-format off
double axpy(void) {
  double *x = ramp(N, 1), *y = ramp(N, 2);
#pragma omp target teams distribute parallel for map(to : x[0 : N]) map(tofrom : y[0 : N])
  for (int i = 0; i < N; i++)
    y[i] += 3 * x[i];
  return takeSum(x, N) + takeSum(y, N);
}

double dot(void) {
  double *x = ramp(N, 1), *y = ramp(N, 2), sum = 5;
#pragma omp target parallel for reduction(+ : sum) map(to : x[0 : N]) map(to : y[0 : N]) map(tofrom : sum)
  for (int i = 0; i < N; i++)
    sum += x[i] * y[i];
  return sum + takeSum(x, N) + takeSum(y, N);
}

double jacobi(void) {
  double *u = ramp(N, 1), *v = ramp(N, 0), seen = 0;
#pragma omp target data map(tofrom : u[0 : N]) map(alloc : v[0 : N])
  for (int step = 0; step < STEPS; step++) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++)
      v[i] = u[(i + N - 1) % N] + u[(i + 1) % N];
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++)
      u[i] = v[i] + 1;
    if (step == 1) {
#pragma omp target update from(u[0 : N])
      for (int i = 0; i < N; i++)
        seen += u[i];
    }
  }
  free(v);
  return seen + takeSum(u, N);
}

double halo(void) {
  double *u = ramp(N, 1);
#pragma omp target enter data map(to : u[0 : N])
  for (int step = 0; step < STEPS; step++) {
#pragma omp target teams distribute parallel for
    for (int i = 2; i < N - 2; i++)
      u[i] += u[i % 2] + 1;
#pragma omp target update from(u[N - 4 : 2])
    u[0] = u[N - 4];
    u[1] = u[N - 3];
#pragma omp target update to(u[0 : 2])
  }
#pragma omp target exit data map(from : u[0 : N])
  return takeSum(u, N);
}

double matrix(void) {
  double *a = ramp(ROWS * ROWS, 1), *b = ramp(ROWS * ROWS, 2), *c = ramp(ROWS * ROWS, -20);
#pragma omp target teams distribute parallel for collapse(2) map(to : a[0 : ROWS * ROWS]) map(to : b[0 : ROWS * ROWS]) map(from : c[0 : ROWS * ROWS])
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < ROWS; j++) {
      double sum = 0;
      for (int k = 0; k < ROWS; k++)
        sum += a[i * ROWS + k] * b[k * ROWS + j];
      c[i * ROWS + j] = sum;
    }
  return takeSum(a, ROWS * ROWS) + takeSum(b, ROWS * ROWS) + takeSum(c, ROWS * ROWS);
}

double histogram(void) {
  int keys[N], bins[16], sum = 0;
  for (int i = 0; i < N; i++)
    keys[i] = i * 7 % 16, bins[i % 16] = 3;
#pragma omp target data map(to : keys[0 : N]) map(tofrom : bins[0 : 16])
#pragma omp target teams distribute parallel for map(alloc : keys[0 : 0]) map(alloc : bins[0 : 0])
  for (int i = 0; i < N; i++)
#pragma omp atomic
    bins[keys[i]]++;
  for (int i = 0; i < 16; i++)
    sum += bins[i] * (i + 1);
  return sum;
}

double particles(void) {
  struct { double *place, *speed; } p = {ramp(N, 1), ramp(N, 2)};
#pragma omp target enter data map(to : p) map(to : p.place[0 : N]) map(to : p.speed[0 : N])
  for (int step = 0; step < STEPS; step++) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++)
      p.place[i] += p.speed[i];
  }
#pragma omp target update from(p.place[0 : N])
#pragma omp target exit data map(release : p.place[0 : N]) map(release : p.speed[0 : N]) map(release : p)
  return takeSum(p.place, N) + takeSum(p.speed, N);
}

double filter(void) {
  double *x = ramp(N, 1);
  for (int step = 0; step < STEPS; step++) {
    for (int i = 0; i < 8; i++)
      weights[i] = step + i + 1;
#pragma omp target update to(weights[0 : 8])
#pragma omp target teams distribute parallel for map(tofrom : x[0 : N])
    for (int i = 0; i < N; i++)
      x[i] += weights[i % 8];
  }
  return takeSum(x, N);
}

double sparse(void) {
  double *x = ramp(N, 1), *y = ramp(N, -30), sum = 0;
  int *column = malloc(N * sizeof *column);
  for (int i = 0; i < N; i++)
    column[i] = i * 7 % N;
#pragma omp target data map(to : column[0 : N]) map(alloc : x[0 : N]) map(alloc : y[0 : N])
  for (int step = 0; step < STEPS; step++) {
#pragma omp target update to(x[0 : N])
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++)
      y[i] = 2 * x[column[i]];
#pragma omp target update from(y[0 : N])
    for (int i = 0; i < N; i++)
      sum += x[i] = y[i] + 1;
  }
  free(column);
  return sum + takeSum(x, N) + takeSum(y, N);
}

double chain(void) {
  double *a = ramp(N, 1), *b = ramp(N, -30), *c = ramp(N, -60);
#pragma omp target data map(to : a[0 : N]) map(alloc : b[0 : N]) map(alloc : c[0 : N])
  {
#pragma omp target teams distribute parallel for nowait depend(out : b[0])
    for (int i = 0; i < N; i++)
      b[i] = a[i] + 1;
#pragma omp target teams distribute parallel for nowait depend(in : b[0]) depend(out : c[0])
    for (int i = 0; i < N; i++)
      c[i] = 2 * b[i];
#pragma omp target update from(c[0 : N]) nowait depend(in : c[0])
#pragma omp taskwait
  }
  free(b);
  return takeSum(a, N) + takeSum(c, N);
}

double pipeline(void) {
  enum { kPiece = N / 3 };
  double *in = ramp(N, 1), *out = ramp(N, -30);
#pragma omp target enter data map(alloc : in[0 : N]) map(alloc : out[0 : N])
  for (int at = 0; at < N; at += kPiece) {
#pragma omp target update to(in[at : kPiece]) nowait depend(out : in[at])
#pragma omp target teams distribute parallel for nowait depend(in : in[at]) depend(out : out[at])
    for (int i = at; i < at + kPiece; i++)
      out[i] = in[i] * in[i];
#pragma omp target update from(out[at : kPiece]) nowait depend(in : out[at])
  }
#pragma omp taskwait
#pragma omp target exit data map(delete : in[0 : N]) map(delete : out[0 : N])
  return takeSum(in, N) + takeSum(out, N);
}

double tasks(void) {
  double *a = ramp(N, 1), *b = ramp(N, -30), sum = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(out : a[0 : N])
    for (int i = 0; i < N; i++)
      a[i] += 5;
#pragma omp target nowait map(to : a[0 : N]) map(from : b[0 : N]) depend(in : a[0 : N]) depend(out : b[0 : N])
    for (int i = 0; i < N; i++)
      b[i] = a[i] + 1;
#pragma omp task shared(sum) depend(in : b[0 : N])
    for (int i = 0; i < N; i++)
      sum += b[i];
  }
  return sum + takeSum(a, N) + takeSum(b, N);
}
// clang-format on

! With the flags that `ferry flags flang` prints, loops are vectorised and give the same bits.
! REQUIRES: host, ferry
! UNSUPPORTED: kit
! REASON: It tests the CPU devices, for which LLVM's runtime cannot link this.
! RUN: %fc -O3 %s -o %t && env OMP_NUM_THREADS=3 %run %t > %t.plain
! RUN: sh -c '%fc -O3 $(%build/bin/ferry flags flang --compile) %s -o %t'
! RUN: env OMP_NUM_THREADS=3 %run %t | diff %t.plain -
! RUN: flang -O3 -fopenmp -fopenmp-targets=%triple %loop-bitcode --offload-device-only \
! RUN:   -S -emit-llvm %s -o - | FileCheck %s --implicit-check-not='call {{.*}}_static_loop'
! CHECK: fadd {{.*}} x double>
program inlined_loops
  implicit none
  integer, parameter :: n = 10007
  real(8), allocatable :: x(:), y(:), grid(:, :)
  real(8) :: total
  integer :: i, j
  integer(8) :: wide

  x = [(1d0/i, i=1, n)]
  y = x**2
  allocate (grid(37, 41))
  total = 0

  !$omp target teams distribute parallel do
  do i = 1, n
    y(i) = y(i) + 0.3d0*x(i)
  end do
  !$omp target teams distribute
  do wide = n, 1, -3
    y(wide) = y(wide)*x(wide)
  end do
  !$omp target parallel do collapse(2)
  do j = 1, 41
    do i = 1, 37
      grid(i, j) = y(i)/y(j)
    end do
  end do
  !$omp target teams distribute parallel do reduction(+:total)
  do i = 1, n
    total = total + x(i)*y(i)
  end do

  if (total <= 0) error stop 'no sum'
  print '(z16)', total, y, grid
end program

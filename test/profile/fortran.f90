! The profile and the checker speak of the user's files and arrays, and not of descriptors.
! RUN: %fc -g %s -o %t && %run FERRY_PROFILE=on %t 2>&1 | FileCheck %s --implicit-check-not="'halo'"
! RUN: %if !thread-sanitizer %{ %run FERRY_CHECK=on %t 2>&1 | FileCheck %s --check-prefix=STALE %}
! REQUIRES: ferry, host
! UNSUPPORTED: checking
! REASON: flang builds for the CPU, and the profiler looks for no waste beside the checker.
program exchange
  real(8), allocatable :: halo(:, :, :), fixed(:)
  integer :: step, i
  allocate (halo(100, 2, 2), fixed(100), source=0d0)
  ! CHECK-DAG: fortran.f90:[[#@LINE+1]] enter data
  !$omp target data map(to: halo, fixed)
  do step = 1, 20
    ! CHECK-DAG: fortran.f90:[[#@LINE+1]] target 20
    !$omp target teams distribute parallel do
    do i = 1, 100
      halo(i, 1, 1) = step + fixed(i)
    end do
    ! STALE: the host at fortran.f90:[[#@LINE+1]] reads an old value: {{.*}} of 'halo' (3200 bytes, mapped at fortran.f90:12)
    if (halo(1, 1, 1) < 0) stop 1
    !$omp target update from(halo)
    ! CHECK-DAG: to win at fortran.f90:[[#@LINE+2]]: unchanged data sent again
    ! CHECK-DAG: 'fixed': 20 of 20 times, 15.6 KiB
    !$omp target update to(fixed)
  end do
  !$omp end target data
end program

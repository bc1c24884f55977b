! flang's kernels run with real teams and threads, in its no-loop mode too.
! REQUIRES: amdgpu, clang-22
! REASON: flang leaves no IR of an NVIDIA image to simulate, and needs clang 22's device runtime.
! RUN: %fc-gpu %s -o %t && %run %t
! RUN: %fc-gpu -fopenmp-assume-teams-oversubscription -fopenmp-assume-threads-oversubscription \
! RUN:   %s -o %t && env LIBOMPTARGET_INFO=16 %run %t 2>&1 | FileCheck %s
! CHECK: SPMD-No-Loop
program on_gpus
  use omp_lib
  implicit none
  integer, parameter :: n = 3001
  integer :: i, total, owners(n)
  integer, allocatable :: values(:)

  allocate (values(n), source=1)
  !$omp target teams distribute parallel do map(tofrom: values) map(from: owners)
  do i = 1, n
    values(i) = values(i) + i
    owners(i) = 1024*omp_get_team_num() + omp_get_thread_num()
  end do
  if (any(values /= [(i + 1, i=1, n)])) error stop "wrong values"
  if (maxval(owners) < 1024 .or. all(mod(owners, 1024) == 0)) error stop "one team or thread"

  total = 0
  !$omp target teams distribute parallel do map(to: values) reduction(+: total)
  do i = 1, n
    total = total + values(i)
  end do
  if (total /= sum(values)) error stop "wrong sum"
end program

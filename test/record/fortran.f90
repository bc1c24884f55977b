! flang's kernels call the runtime for their teams and threads, also in a replay, and with no
! search path.
! REQUIRES: host, ferry
! UNSUPPORTED: sanitizer, checking, other-system, other-libomp
! REASON: flang builds for the CPU, and the command runs here with no preloaded library or search path.
! DEFINE: %{check} = rm -rf %t.d && %run %build/bin/ferry record --output %t.d -- %t && env -u LD_LIBRARY_PATH %build/bin/ferry replay %t.d | grep "2 of 2 agree"
! RUN: %fc %s -o %t && %{check}
! RUN: %fc -O2 %loop-bitcode %s -o %t && %{check}
program replayed
  use omp_lib
  implicit none
  integer, parameter :: n = 1000
  integer, allocatable :: counts(:)
  integer :: i, threads

  allocate(counts(n), source=0)
  !$omp target teams distribute parallel do map(counts)
  do i = 1, n
    counts(i) = counts(i) + i
  end do

  !$omp target parallel num_threads(3) map(from: threads)
  if (omp_get_thread_num() == 0) threads = omp_get_num_threads()
  !$omp end target parallel
  if (threads /= 3 .or. counts(n) /= n) error stop
end program

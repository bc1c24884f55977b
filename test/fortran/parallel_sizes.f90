! A `parallel` outside `teams` gets the threads that it asks for, though flang launches it as a team.
! REQUIRES: host, ferry
! REASON: a GPU chooses its geometry by other rules, and LLVM's runtime cannot link this.
! RUN: %fc %s -o %t && env OMP_NUM_THREADS=2 %run %t
program parallel_sizes
  use omp_lib
  implicit none
  integer :: asked, unnamed

  !$omp target parallel num_threads(37) map(from: asked)
  if (omp_get_thread_num() == 0) asked = omp_get_num_threads()
  !$omp end target parallel
  !$omp target parallel map(from: unnamed)
  if (omp_get_thread_num() == 0) unnamed = omp_get_num_threads()
  !$omp end target parallel
  if (asked /= 37 .or. unnamed /= 2) error stop 'sizes'
end program

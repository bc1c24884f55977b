! A library's module variables and a common block are the same on the device for the program.
!
! REQUIRES: host, ferry
! REASON: It tests the CPU devices, for which LLVM's runtime cannot link this.
!
! RUN: rm -rf %t.modules && mkdir %t.modules
! RUN: %fc -DLIBRARY -shared -fPIC -module-dir %t.modules %s -o %t.so
! RUN: %fc -module-dir %t.modules %s %t.so -o %t && %run %t

#ifdef LIBRARY
module state
  implicit none
  integer :: level = 5
  !$omp declare target(level)
end module

subroutine step()
  use state
  implicit none
  integer :: steps, total
  common /books/ steps, total
  !$omp declare target(/books/)
  !$omp target
  call count_step()
  !$omp end target
end subroutine

subroutine count_step()
  use state
  implicit none
  integer :: steps, total
  common /books/ steps, total
  !$omp declare target
  !$omp declare target(/books/)
  steps = steps + 1
  total = total + level
end subroutine
#else
module state
  implicit none
  integer :: level = 5
  !$omp declare target(level)
end module

program main
  use state
  implicit none
  integer :: steps, total, seen
  common /books/ steps, total
  !$omp declare target(/books/)
  steps = 0
  total = 100
  level = 7
  !$omp target update to(steps, total, level)
  level = -1
  call step()
  !$omp target map(from: seen) map(steps, total)
  seen = total
  level = level + 1
  steps = steps + 10
  !$omp end target
  if (seen /= 107) error stop 1
  call step()
  !$omp target update from(steps, total)
  if (steps /= 12 .or. total /= 115 .or. level /= -1) error stop 2
end program
#endif

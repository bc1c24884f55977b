! A region sees each change to a present array's descriptor, also after many that saw none.
! REQUIRES: host, ferry
! REASON: It tests the CPU devices, for which LLVM's runtime cannot link this.
! RUN: %fc %s -o %t && %run %t
program descriptors_change
  implicit none
  integer, target :: first(8), second(8)
  integer, pointer :: view(:)

  first = 1
  second = 2
  view => first
  !$omp target enter data map(to: first, second)
  !$omp target enter data map(to: view)
  call expect(1, 8, 1)
  view(5:) => first
  call expect(5, 12, 1)
  view => first(1:3)
  call expect(1, 3, 1)
  view => second(1:3)
  call expect(1, 3, 2)
  view => first
  call expect(1, 8, 1)
  !$omp target exit data map(release: view)
  !$omp target exit data map(release: first, second)

contains

  subroutine expect(lower, upper, element)
    integer, intent(in) :: lower, upper, element
    integer :: round, wrong
    do round = 1, 5
      ! With no new variable, so that all is borrowed. A kernel cannot stop with a message.
      !$omp target map(to: view)
      if (lbound(view, 1) /= lower .or. ubound(view, 1) /= upper .or. view(lower) /= element) &
        view(lbound(view, 1) + 1) = -1
      !$omp end target
      !$omp target map(to: view) map(from: wrong)
      wrong = merge(0, 1, lbound(view, 1) == lower .and. view(lower + 1) == element)
      !$omp end target
      if (wrong /= 0) error stop 'a region saw an old descriptor'
    end do
  end subroutine

end program

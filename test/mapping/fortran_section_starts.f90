! flang passes the wrong first element for a section of an allocatable that has a subscript before
! its last dimension. The right bytes are mapped, or the construct is refused.
!
! REQUIRES: host, ferry
! REASON: It tests the CPU devices, and LLVM's runtime maps the wrong elements.
!
! RUN: %fc %s -o %t
! RUN: %run %t
! RUN: not --crash %run %t variables 2>&1 | FileCheck %s
! CHECK: does not pass where 'cube(:,two,three)' starts
! CHECK: write each subscript as a range

program starts
  implicit none
  type :: field
    integer :: step
    integer, allocatable :: cells(:, :, :)
  end type
  integer, allocatable :: cube(:, :, :)
  integer :: expected(4, 0:4, 6), two, three
  type(field) :: holder

  two = 2
  three = 3
  allocate (cube(4, 0:4, 6), holder%cells(4, 0:4, 6))
  cube = 1
  holder%cells = 1
  if (command_argument_count() > 0) then
    !$omp target enter data map(to: cube(:, two, three))
  end if

  !$omp target map(cube(:, two, 3))
  cube(4, two, 3) = cube(1, two, 3) + 1
  !$omp end target
  !$omp target data map(cube(2:3, 4, three))
  !$omp target map(alloc: cube(2:3, 4, three))
  cube(3, 4, three) = cube(2, 4, three) + 2
  !$omp end target
  !$omp end target data
  !$omp target map(cube(:, two:two, three))
  cube(2, two, three) = cube(1, two, three) + 3
  !$omp end target
  expected = 1
  expected(4, 2, 3) = 2
  expected(3, 4, 3) = 3
  expected(2, 2, 3) = 4
  if (any(cube /= expected)) error stop 1

  !$omp target map(holder%cells(:, 1, three))
  holder%cells(4, 1, three) = holder%cells(1, 1, three) + 1
  !$omp end target
  expected = 1
  expected(4, 1, 3) = 2
  if (any(holder%cells /= expected)) error stop 2
end program

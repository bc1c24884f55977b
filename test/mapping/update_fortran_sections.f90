! flang passes a section with gaps as one contiguous range. An array's descriptor puts the gaps back;
! without one, the update is refused.
!
! REQUIRES: host, ferry
! REASON: It tests the CPU devices, and LLVM's runtime copies the wrong elements.
!
! RUN: %fc %s -o %t
! RUN: %run %t
! RUN: not --crash %run %t row 2>&1 | FileCheck %s --check-prefix=ROW
! RUN: not --crash %run %t block 2>&1 | FileCheck %s --check-prefix=BLOCK
! RUN: not --crash %run %t inner 2>&1 | FileCheck %s --check-prefix=INNER
! RUN: not --crash %run %t element 2>&1 | FileCheck %s --check-prefix=ELEMENT
! ROW: cannot update the strided section of 'fixed(two,:)': it has gaps
! ROW: each contiguous part in a loop
! BLOCK: cannot update the strided section of 'grid(two:three,two:three)': it has gaps
! INNER: cannot update the strided section of 'fixed(2:3,2:3)': it has gaps
! ELEMENT: write each subscript as a range

program sections
  implicit none
  type :: field
    integer :: step
    integer, allocatable :: cells(:, :)
  end type
  integer, allocatable, target :: grid(:, :), cube(:, :, :)
  integer, pointer :: view(:, :)
  integer :: fixed(6, 8), named(6, 8), two, three, six, j
  type(field) :: holder
  character(8) :: mode

  two = 2
  three = 3
  six = 6
  named = 0
  allocate (grid(6, 8), cube(2, 3, 8), holder%cells(6, 8))
  grid = 1
  cube = 1
  fixed = 1
  holder%cells = 1
  !$omp target enter data map(to: grid, cube, fixed, holder%cells)
  grid = 0
  cube = 0
  fixed = 0
  holder%cells = 0

  call get_command_argument(1, mode)
  if (mode == 'row') then
    !$omp target update from(fixed(two, :))
  else if (mode == 'block') then
    !$omp target update from(grid(two:three, two:three))
  else if (mode == 'inner') then
    !$omp target update from(fixed(2:3, 2:3))
  else if (mode == 'element') then
    !$omp target update from(grid(two, three))
  end if

  !$omp target update from(grid(two, :))
  named(2, :) = 1
  call check(grid, 1)
  !$omp target update from(grid(2:3, two:six))
  named(2:3, 2:6) = 1
  call check(grid, 2)
  !$omp target update from(grid(1:six, two:three))
  named(:, 2:3) = 1
  call check(grid, 3)
  !$omp target update from(grid(two:three, six))
  named(2:3, 6) = 1
  call check(grid, 4)
  !$omp target update from(holder%cells(three, 2:))
  named(3, 2:) = 1
  call check(holder%cells, 5)
  !$omp target update from(grid(two:two, three))
  !$omp target update from(grid(3, 5))
  !$omp target update from(grid(6, two:three))
  named(2, 3) = 1
  named(3, 5) = 1
  named(6, 2:3) = 1
  call check(grid, 9)
  !$omp target update from(cube(:, two, 5))
  !$omp target update from(cube(2, 1:1, two:three))
  named(3:4, 5) = 1
  named(2, 2:3) = 1
  call check(cube, 10)

  view => grid(1:5:2, 2:8:3)
  !$omp target update from(view)
  named(1:5:2, 2:8:3) = 1
  call check(grid, 6)

  !$omp target update from(fixed(1:six, two:three))
  !$omp target update from(fixed(1:6, 5:7))
  named(:, [2, 3, 5, 6, 7]) = 1
  call check(fixed, 7)
  do j = 1, 8
    !$omp target update from(fixed(two, j:j))
  end do
  named(2, :) = 1
  call check(fixed, 8)

contains

  subroutine check(copied, code)
    integer, intent(inout) :: copied(6, 8)
    integer, intent(in) :: code

    if (any(copied /= named)) error stop code
    copied = 0
    named = 0
  end subroutine
end program

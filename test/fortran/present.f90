! `present` on an array asks about its data, not about its descriptor, which is often a temporary.
!
! REQUIRES: host, ferry
! REASON: It tests the CPU devices, for which LLVM's runtime cannot link this.
!
! RUN: %fc %s -o %t && %run %t 0
! RUN: not --crash %run %t 1 2>&1 | FileCheck %s
! RUN: not --crash %run %t 2 2>&1 | FileCheck %s
! RUN: not --crash %run %t 3 2>&1 | FileCheck %s
! RUN: not --crash %run %t 4 2>&1 | FileCheck %s
! RUN: not --crash %run %t 5 2>&1 | FileCheck %s
! RUN: not --crash %run %t 6 2>&1 | FileCheck %s
! RUN: not --crash %run %t 7 2>&1 | FileCheck %s
! CHECK: required by 'present' {{.*}} (64 bytes)

program main
  implicit none
  type holder
    integer :: tag
    real, pointer :: values(:)
  end type
  real, target :: field(16), absent(16)
  real, allocatable :: heap(:), unallocated(:)
  real, pointer :: view(:)
  type(holder) :: held
  character(1) :: argument

  call get_command_argument(1, argument)
  field = 1
  allocate(heap(16), source=1.0)
  !$omp target enter data map(to: field)
  call map_data(heap)

  select case (argument)
  case ('0')
    call use_assumed_shape(field)
    view => field
    call use_pointer(view)
    call use_allocatable(heap)
    call use_optional(field)
    call use_optional()
    held%values => field
    !$omp target data map(present, alloc: held%values)
    !$omp end target data
    !$omp target data map(present, alloc: unallocated)
    !$omp end target data
    !$omp target exit data map(from: field)
    if (any(field(1:3) /= [3, 2, 1]) .or. heap(1) /= 2) error stop 1
  case ('1')
    call use_assumed_shape(absent)
  case ('2')
    view => absent
    call use_pointer(view)
  case ('3')
    allocate(unallocated(16))
    call use_allocatable(unallocated)
  case ('4')
    view => absent
    !$omp target update to(present: view)
  case ('5')
    view => absent
    !$omp target exit data map(present, release: view)
  case ('6')
    view => absent
    !$omp target enter data map(present, alloc: view)
  case ('7')
    call use_optional(absent)
  end select

contains
  ! Maps the data, and no descriptor.
  subroutine map_data(values)
    real :: values(16)
    !$omp target enter data map(to: values)
  end subroutine

  subroutine use_assumed_shape(values)
    real :: values(:)
    !$omp target data map(present, alloc: values)
    !$omp end target data
    !$omp target enter data map(present, to: values)
    !$omp target map(present, tofrom: values)
    values(1) = values(1) + 1
    !$omp end target
    !$omp target defaultmap(present: aggregate)
    values(2) = values(2) + 1
    !$omp end target
    !$omp target exit data map(present, from: values)
    if (values(1) /= 1) error stop 2
    !$omp target update from(present: values)
    if (values(1) /= 2) error stop 3
  end subroutine

  subroutine use_pointer(values)
    real, pointer :: values(:)
    !$omp target map(present, tofrom: values(1:16))
    values(1) = values(1) + 1
    !$omp end target
    !$omp target update from(present: values)
    if (values(1) /= 3) error stop 4
    !$omp target enter data map(present, alloc: values)
    !$omp target exit data map(present, release: values)
  end subroutine

  subroutine use_allocatable(values)
    real, allocatable :: values(:)
    !$omp target map(present, tofrom: values)
    values(1) = values(1) + 1
    !$omp end target
    !$omp target update to(present: values(2:3))
    !$omp target exit data map(present, from: values)
  end subroutine

  subroutine use_optional(values)
    real, optional :: values(:)
    !$omp target data map(present, alloc: values)
    !$omp end target data
  end subroutine
end program

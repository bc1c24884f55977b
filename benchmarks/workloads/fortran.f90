! Target regions as flang emits them: with descriptors, and with loops that call the runtime.
! Run as `PROGRAM WORKLOAD SIZE`; it prints `value NS` and `floor NS`, the best of several batches.
! A loop's floor is the better of one host thread and a host `parallel do`.
program fortran_regions
  use omp_lib
  implicit none
  integer, parameter :: batches = 100
  real(8), allocatable :: x(:), y(:)
  character(len=32) :: workload, text
  integer :: n, calls, first, batch, k
  real(8) :: start, best

  call get_command_argument(1, workload)
  call get_command_argument(2, text)
  read (text, *) n
  calls = merge(5, 500, workload == 'loop' .and. n > 10000)
  allocate (x(n), source=1d0)
  allocate (y(n), source=0d0)

  best = huge(best)
  if (workload /= 'new-maps') then
    !$omp target enter data map(to: x, y)
  end if
  do batch = 1, batches
    start = omp_get_wtime()
    do k = 1, calls
      if (workload == 'loop') then
        call add_all()
      else
        call add_last()
      end if
    end do
    best = min(best, omp_get_wtime() - start)
  end do
  if (workload /= 'new-maps') then
    !$omp target exit data map(from: x, y)
  end if

  if (y(n) /= batches*calls) error stop 'wrong result'
  print '(a, f0.3)', 'value ', 1d9*best/calls

  first = merge(1, n, workload == 'loop')
  best = huge(best)
  do batch = 1, batches
    start = omp_get_wtime()
    do k = 1, calls
      if (workload == 'loop' .and. batch > batches/2) then
        call add_on_threads()
      else
        call add_on_host()
      end if
    end do
    best = min(best, omp_get_wtime() - start)
  end do
  if (y(n) /= 2*batches*calls) error stop 'wrong result on the host'
  print '(a, f0.3)', 'floor ', 1d9*best/calls

contains

  subroutine add_on_host()
    y(first:n) = y(first:n) + x(first:n)
  end subroutine

  subroutine add_on_threads()
    integer :: i
    !$omp parallel do
    do i = 1, n
      y(i) = y(i) + x(i)
    end do
  end subroutine

  subroutine add_last()
    !$omp target map(to: x) map(tofrom: y)
    y(n) = y(n) + x(n)
    !$omp end target
  end subroutine

  subroutine add_all()
    integer :: i
    !$omp target teams distribute parallel do map(to: x) map(tofrom: y)
    do i = 1, n
      y(i) = y(i) + x(i)
    end do
  end subroutine

end program

! flang's loops, teams and reductions on a CPU device.
! REQUIRES: host, ferry
! REASON: It tests the CPU devices, for which LLVM's runtime cannot link this.
! RUN: %fc %s -o %t && env OMP_NUM_THREADS=4 %run %t
! RUN: %fc -O3 %s -o %t && env OMP_NUM_THREADS=12 %run %t
! RUN: %fc -O3 %loop-bitcode %s -o %t && env OMP_NUM_THREADS=12 %run %t
program loops
  use omp_lib
  implicit none
  integer :: n, teams

  call check_device_routines()
  do n = 0, 100, 11
    do teams = 1, 31, 5
      call check_loops(n, teams)
      call check_loops(n, 2)
    end do
  end do
  call check_teams_and_threads()
  !$omp parallel do num_threads(3)
  do n = 80, 100
    call check_loops(n, 3)
  end do

contains

  include "check.inc"

  subroutine check_device_routines()
    integer :: device, number
    logical :: on_host
    do device = 0, omp_get_num_devices() - 1
      !$omp target device(device) map(from: number, on_host)
      number = omp_get_device_num()
      on_host = omp_is_initial_device()
      !$omp end target
      call check(number == device .and. .not. on_host, 'device routines')
    end do
    call check(device == 4, 'device count')
  end subroutine

  subroutine check_loops(n, teams)
    integer, intent(in) :: n, teams
    integer :: runs(101), i, j, total, row, largest
    integer(8) :: wide
    runs = 0
    total = 0
    largest = 0

    !$omp target teams distribute parallel do num_teams(teams) reduction(+: total) &
    !$omp reduction(max: largest)
    do i = 1, n
      runs(i) = runs(i) + 1
      total = total + i
      largest = max(largest, i)
    end do

    !$omp target teams distribute reduction(+: total)
    do wide = n, 1, -1
      runs(wide) = runs(wide) + 1
      total = total + int(wide)
    end do

    !$omp target parallel do schedule(static, 4) reduction(+: total) if(parallel: n > 50)
    do i = 1, n
      runs(i) = runs(i) + 1
      total = total + i
    end do

    !$omp target teams distribute num_teams(teams) private(row) reduction(+: total)
    do i = 1, n
      row = 0
      !$omp parallel do reduction(+: row)
      do j = 1, i
        row = row + 1
      end do
      runs(i) = runs(i) + 1
      total = total + row
    end do

    call check(all(runs(:n) == 4) .and. all(runs(n + 1:) == 0), 'iterations')
    call check(total == 2*n*(n + 1) .and. largest == n, 'reductions')
  end subroutine

  subroutine check_teams_and_threads()
    integer :: owners(8), i
    !$omp target teams distribute parallel do num_teams(2) thread_limit(2) map(from: owners)
    do i = 1, 8
      owners(i) = 10*omp_get_team_num() + omp_get_thread_num()
    end do
    call check(all(owners == [0, 0, 1, 1, 10, 10, 11, 11]), 'teams and threads')
  end subroutine
end program

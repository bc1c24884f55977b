! Each worksharing form that flang emits ends with its barrier, `ordered` keeps its order, and a
! reduction gives the same bits every time.
! REQUIRES: host, ferry
! REASON: It tests the CPU devices, for which LLVM's runtime cannot link this.
! RUN: %fc %s -o %t && env OMP_NUM_THREADS=2 %run %t
! RUN: env OMP_NUM_THREADS=5 %run %t
! RUN: %fc -O2 %loop-bitcode %s -o %t && env OMP_NUM_THREADS=5 %run %t
program worksharing
  implicit none
  integer, parameter :: n = 50000, forms = 4
  real :: terms(n), first(forms)
  integer :: round, k

  call check_barriers()
  call check_ordered()
  call random_number(terms)
  terms = (terms - 0.4)*[(1 + mod(k, 1000), k=1, n)]
  first = sums(terms)
  call check(all(abs(first/sum(real(terms, 8)) - 1) < 1e-3), 'sums')
  do round = 1, 10
    call check(all(sums(terms) == first), 'sums repeat')
  end do
  !$omp parallel do num_threads(3)
  do round = 1, 12
    call check(all(sums(terms) == first), 'sums repeat in a host parallel')
  end do

contains

  include "check.inc"

  subroutine orphaned_step(from, to)
    !$omp declare target
    integer :: from(n), to(n), i
    !$omp do
    do i = 1, n
      to(i) = from(n + 1 - i) + 1
    end do
  end subroutine

  ! Each step reads what another thread wrote in the one before.
  subroutine check_barriers()
    integer :: a(n), b(n), i, j, last
    integer(8) :: wide
    a = 0
    b = 0
    !$omp target parallel map(tofrom: a, b, last)
    !$omp do
    do i = 1, n
      a(i) = 1
    end do
    !$omp do simd
    do i = 1, n
      b(i) = a(n + 1 - i) + 1
    end do
    !$omp do collapse(2) schedule(dynamic)
    do j = 0, 9
      do i = 1, n/10
        a(j*n/10 + i) = b(n + 1 - j*n/10 - i) + 1
      end do
    end do
    !$omp loop
    do wide = 1, n
      b(wide) = a(n + 1 - wide) + 1
    end do
    call orphaned_step(b, a)
    !$omp sections
    do i = 1, n/2
      b(i) = a(n + 1 - i) + 1
    end do
    !$omp section
    do i = n/2 + 1, n
      b(i) = a(n + 1 - i) + 1
    end do
    !$omp end sections
    !$omp workshare
    a = b(n:1:-1) + 1
    !$omp end workshare
    !$omp do lastprivate(last)
    do i = 1, n
      b(i) = a(n + 1 - i) + 1
      last = i
    end do
    !$omp single
    a(1) = last
    !$omp end single
    !$omp end target parallel
    call check(all(b == 8) .and. a(1) == n, 'barriers')
  end subroutine

  subroutine check_ordered()
    integer :: order(202), next, i
    next = 0
    !$omp target parallel map(tofrom: order, next)
    !$omp do ordered
    do i = 1, 101
      !$omp ordered
      next = next + 1
      order(next) = i
      !$omp end ordered
    end do
    !$omp do ordered
    do i = 1, 303
      if (i <= 50 .or. i > 252) then
        !$omp ordered
        next = next + 1
        order(next) = 101 + i
        !$omp end ordered
      end if
    end do
    !$omp end target parallel
    call check(next == 202 .and. all(order(2:) > order(:201)), 'ordered')
  end subroutine

  function sums(terms)
    real :: terms(n), sums(forms), a, b, c, d, row
    integer :: i, j
    a = 0; b = 0; c = 0; d = 0
    !$omp target teams distribute parallel do reduction(+: a) map(to: terms)
    do i = 1, n
      a = a + terms(i)
    end do
    !$omp target teams distribute parallel do reduction(+: b) map(to: terms) num_teams(2)
    do i = 1, n
      b = b + terms(i)
    end do
    !$omp target parallel do reduction(+: c) map(to: terms)
    do i = 1, n
      c = c + terms(i)
    end do
    !$omp target teams distribute reduction(+: d) private(row) map(to: terms)
    do j = 1, 100
      row = 0
      !$omp parallel do reduction(+: row)
      do i = j, n, 100
        row = row + terms(i)
      end do
      d = d + row
    end do
    sums = [a, b, c, d]
  end function
end program

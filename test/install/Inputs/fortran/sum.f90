program sum_on_device
  implicit none
  integer :: i, total
  total = 0
  !$omp target teams distribute parallel do reduction(+:total)
  do i = 1, 100
    total = total + i
  end do
  print '(i0)', total
end program

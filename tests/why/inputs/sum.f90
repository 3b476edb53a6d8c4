subroutine total(a, b, c)
  integer, value :: a, b, c
  integer :: net, gross
  net = a
  call note(net + 0)
  net = a + 5 + b
  gross = net + c + 7
  call note(gross)
  call note(c)
end subroutine

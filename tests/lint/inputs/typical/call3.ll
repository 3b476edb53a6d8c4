; Valid for Julia: the fixed operand of `julia.call3` is a derived pointer.
target datalayout = "ni:10:11:12:13"
declare ptr addrspace(10) @julia.call3(ptr, ptr addrspace(11), ...)
define ptr addrspace(10) @f(ptr %code, ptr addrspace(11) %closure, ptr addrspace(10) %x) {
  %r = call ptr addrspace(10) (ptr, ptr addrspace(11), ...) @julia.call3(ptr %code, ptr addrspace(11) %closure, ptr addrspace(10) %x)
  ret ptr addrspace(10) %r
}

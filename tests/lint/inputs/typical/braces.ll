; The finding names a function with braces in its name.
target datalayout = "ni:10:11:12:13"
define ptr addrspace(11) @"main::{closure#0}::{0}"(ptr addrspace(11) %p) {
  ret ptr addrspace(11) %p
}

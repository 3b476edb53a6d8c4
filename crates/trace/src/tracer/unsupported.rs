//! Takes the place of `ptrace.rs` on hosts where we cannot trace. No task ever exists.

use std::io;
use std::process::Command;

use libc::{c_int, pid_t};

use super::registers::{Registers, VectorArea};

pub const IS_SUPPORTED: bool = false;

macro_rules! unsupported {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {$(
        pub fn $name($(_: $parameter),*) -> io::Result<$result> {
            Err(io::ErrorKind::Unsupported.into())
        }
    )*};
}

unsupported! {
    spawn(&mut Command, bool) -> pid_t;
    follow(pid_t) -> ();
    seize(pid_t) -> ();
    halt(pid_t) -> ();
    listen(pid_t) -> ();
    detach(pid_t, c_int) -> ();
    set_vector_area(pid_t, VectorArea) -> ();
    debug_register(pid_t, usize) -> u64;
    set_debug_register(pid_t, usize, u64) -> ();
    signal_info(pid_t) -> [c_int; 32];
    inherited_descriptor(c_int) -> std::os::fd::OwnedFd;
    wait(bool, bool) -> Option<(pid_t, c_int)>;
    resume(pid_t, c_int) -> ();
    resume_to_system_call(pid_t, c_int) -> ();
    step(pid_t, c_int) -> ();
    registers(pid_t) -> Registers;
    set_registers(pid_t, Registers) -> ();
    vector_area(pid_t) -> VectorArea;
    event_task(pid_t) -> pid_t;
    is_fault(pid_t) -> bool;
    block_signals(pid_t, u64) -> u64;
    set_signal_mask(pid_t, u64) -> ();
}

pub fn kill(_: pid_t) {}

pub fn signal(_: pid_t, _: c_int) {}

pub fn own_thread() -> pid_t {
    0
}

pub fn wake(_: pid_t) {}

pub fn outlive_parent() {}

pub fn interrupt(_: pid_t, _: pid_t) {}

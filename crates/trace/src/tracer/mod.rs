//! Runs a program under `ptrace` and stops it at breakpoints, or opens its core file.
//!
//! [`Program::run`] follows every thread and every shared library, and tells an [`Observer`] what
//! happens. Signals go to the program. Its children run without breakpoints, and are ended with
//! it; the kernel ends them all if we die. [`Core`] gives the same view of a dead program.
//!
//! Only the thread that hits a breakpoint stops. It goes on through a copy of the instruction
//! (`displace`), so the breakpoint stays in place and no other thread can slip past it.

mod address_space;
mod breakpoints;
mod core_file;
mod displace;
mod error;
mod input;
mod launch;
mod memory;
mod observe;
mod program;
#[cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    path = "unsupported.rs"
)]
mod ptrace;
mod registers;
mod schedule;
mod session;
mod stop;
mod tasks;
mod watchdog;

pub use self::breakpoints::Breakpoints;
pub use self::core_file::Core;
pub use self::error::{CoreError, Error};
pub use self::input::Input;
pub use self::launch::{Company, Ending, Launch, Schedule, Stream, Surroundings};
pub(crate) use self::memory::PAGE_BYTES;
pub use self::observe::{check_permitted, observe_line};
pub use self::program::{CodeAddress, Module, ModuleId, Origin, Program};
pub(crate) use self::ptrace::{inherited_descriptor, signal as send_signal};
pub(crate) use self::registers::{Register, Registers, VectorArea};
pub(crate) use self::session::{Debuggee, Halt, Motion, Watchpoint};
pub use self::session::{Observer, Run};
pub use self::stop::{Stop, ThreadState};
pub use self::tasks::ThreadId;

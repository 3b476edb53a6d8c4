//! The system calls that trace a process on x86-64 Linux.
//!
//! A task is a thread of any process. Only the thread of ours that started it may use it.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use libc::{c_int, c_long, pid_t};

use super::registers::{Registers, VectorArea};

pub const IS_SUPPORTED: bool = true;

const EVENTS: c_int = libc::PTRACE_O_TRACESYSGOOD
    | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEEXEC;
/// Programs seldom use it, and it does nothing by default.
const WAKE_SIGNAL: c_int = libc::SIGURG;

/// Set by [`wake`].
static IS_WOKEN: AtomicBool = AtomicBool::new(false);

/// The child stops before its first instruction.
pub fn spawn(command: &mut Command, randomizes_addresses: bool) -> io::Result<pid_t> {
    // SAFETY: between fork and exec the closure makes only system calls, and allocates nothing.
    unsafe { command.pre_exec(move || become_traced(randomizes_addresses)) };
    Ok(command.spawn()?.id() as pid_t)
}

/// Asks for the events of the task and of all that it starts.
pub fn follow(task: pid_t) -> io::Result<()> {
    request(
        libc::PTRACE_SETOPTIONS,
        task,
        (EVENTS | libc::PTRACE_O_EXITKILL) as usize,
    )
}

/// The same for a task that we did not start. It runs on, and outlives us.
pub fn seize(task: pid_t) -> io::Result<()> {
    request(libc::PTRACE_SEIZE, task, EVENTS as usize)
}

/// Stops a task that was seized, without a signal.
pub fn halt(task: pid_t) -> io::Result<()> {
    request(libc::PTRACE_INTERRUPT, task, 0)
}

/// Leaves a seized task stopped by job control, until it is continued.
pub fn listen(task: pid_t) -> io::Result<()> {
    request(libc::PTRACE_LISTEN, task, 0)
}

pub fn detach(task: pid_t, signal: c_int) -> io::Result<()> {
    request(libc::PTRACE_DETACH, task, signal as usize)
}

/// The next change of state in a task that this thread traces. Its other children are left alone.
/// With `may_wake`, [`wake`] ends the wait.
pub fn wait(blocks: bool, may_wake: bool) -> io::Result<Option<(pid_t, c_int)>> {
    let flags = libc::__WCLONE | libc::__WNOTHREAD | if blocks { 0 } else { libc::WNOHANG };
    let mut status = 0;
    loop {
        // SAFETY: `status` outlives the call.
        let task = unsafe { libc::waitpid(-1, &mut status, flags) };
        match checked(task.into()) {
            Ok(()) => return Ok((task != 0).then_some((task, status))),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {
                if may_wake && IS_WOKEN.swap(false, Ordering::Relaxed) {
                    return Ok(None);
                }
            }
            Err(error) => return Err(error),
        }
    }
}

/// Delivers `signal` unless it is 0.
pub fn resume(task: pid_t, signal: c_int) -> io::Result<()> {
    request(libc::PTRACE_CONT, task, signal as usize)
}

/// As [`resume`], with a stop before and after each system call.
pub fn resume_to_system_call(task: pid_t, signal: c_int) -> io::Result<()> {
    request(libc::PTRACE_SYSCALL, task, signal as usize)
}

pub fn step(task: pid_t, signal: c_int) -> io::Result<()> {
    request(libc::PTRACE_SINGLESTEP, task, signal as usize)
}

pub fn registers(task: pid_t) -> io::Result<Registers> {
    const { assert!(size_of::<Registers>() == size_of::<libc::user_regs_struct>()) };
    // SAFETY: the request writes a `user_regs_struct`, which has the same integers.
    unsafe { exchange(libc::PTRACE_GETREGS, task, 0, Registers::default()) }
}

pub fn set_registers(task: pid_t, registers: Registers) -> io::Result<()> {
    // SAFETY: the request reads a `user_regs_struct`.
    unsafe { exchange(libc::PTRACE_SETREGS, task, 0, registers) }.map(drop)
}

pub fn vector_area(task: pid_t) -> io::Result<VectorArea> {
    const { assert!(size_of::<VectorArea>() == size_of::<libc::user_fpregs_struct>()) };
    // SAFETY: the request writes that many bytes.
    unsafe { exchange(libc::PTRACE_GETFPREGS, task, 0, [0; _]) }
}

pub fn set_vector_area(task: pid_t, area: VectorArea) -> io::Result<()> {
    // SAFETY: the request reads a `user_fpregs_struct`.
    unsafe { exchange(libc::PTRACE_SETFPREGS, task, 0, area) }.map(drop)
}

pub fn debug_register(task: pid_t, number: usize) -> io::Result<u64> {
    // The C library's wrapper would return the word, which cannot be told from an error.
    let (mut word, offset) = (0u64, offset_of_debug_register(number));
    // SAFETY: `word` outlives the call.
    checked(unsafe {
        libc::syscall(
            libc::SYS_ptrace,
            libc::PTRACE_PEEKUSER,
            task,
            offset,
            &raw mut word,
        )
    })?;
    Ok(word)
}

pub fn set_debug_register(task: pid_t, number: usize, value: u64) -> io::Result<()> {
    // SAFETY: the request takes no pointers.
    checked(unsafe {
        libc::ptrace(
            libc::PTRACE_POKEUSER,
            task,
            offset_of_debug_register(number),
            value,
        )
    })
}

fn offset_of_debug_register(number: usize) -> usize {
    std::mem::offset_of!(libc::user, u_debugreg) + 8 * number
}

/// The `siginfo_t` of the pending signal.
pub fn signal_info(task: pid_t) -> io::Result<[c_int; 32]> {
    const { assert!(size_of::<[c_int; 32]>() == size_of::<libc::siginfo_t>()) };
    // SAFETY: the request writes a `siginfo_t`.
    unsafe { exchange(libc::PTRACE_GETSIGINFO, task, 0, [0; 32]) }
}

/// The new task of a fork or a clone, or the former id of one that called exec.
pub fn event_task(task: pid_t) -> io::Result<pid_t> {
    // SAFETY: the request writes one `unsigned long`.
    Ok(unsafe { exchange(libc::PTRACE_GETEVENTMSG, task, 0, 0u64) }? as pid_t)
}

/// Whether the pending signal comes from an instruction, and not from `kill` or a timer.
pub fn is_fault(task: pid_t) -> io::Result<bool> {
    let [_, _, code, ..] = signal_info(task)?;
    Ok(code > 0)
}

/// Blocks more signals, and gives the mask as it was.
pub fn block_signals(task: pid_t, mask: u64) -> io::Result<u64> {
    // SAFETY: the request writes as many bytes as it is told to.
    let old = unsafe { exchange(libc::PTRACE_GETSIGMASK, task, size_of::<u64>(), 0u64) }?;
    set_signal_mask(task, old | mask).map(|()| old)
}

pub fn set_signal_mask(task: pid_t, mask: u64) -> io::Result<()> {
    // SAFETY: the request reads as many bytes as it is told to.
    unsafe { exchange(libc::PTRACE_SETSIGMASK, task, size_of::<u64>(), mask) }.map(drop)
}

/// Ends the task's whole process.
pub fn kill(task: pid_t) {
    signal(task, libc::SIGKILL);
}

pub fn signal(process: pid_t, signal: c_int) {
    // SAFETY: the call takes no pointers.
    unsafe { libc::kill(process, signal) };
}

/// The thread of ours that calls it, for [`wake`].
pub fn own_thread() -> pid_t {
    // SAFETY: the call takes no pointers.
    unsafe { libc::gettid() }
}

/// Makes a thread of ours return from [`wait`], if it is in it.
pub fn wake(thread: pid_t) {
    extern "C" fn note(_: c_int) {
        IS_WOKEN.store(true, Ordering::Relaxed);
    }
    // SAFETY: zeros are a valid `sigaction`, here one without `SA_RESTART`, and the handler only sets a flag.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = note as extern "C" fn(c_int) as usize;
        libc::sigaction(WAKE_SIGNAL, &action, std::ptr::null_mut());
        libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, WAKE_SIGNAL);
    }
}

/// When our parent dies we get `SIGTERM`, and not the `SIGKILL` that would leave breakpoints behind.
pub fn outlive_parent() {
    // SAFETY: the call takes no pointers.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM) };
}

/// Takes over a descriptor that we were started with. It is not passed on to our children.
pub fn inherited_descriptor(number: c_int) -> io::Result<OwnedFd> {
    // SAFETY: the call takes no pointers, and the copy that it makes has no other owner.
    unsafe {
        let copy = libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 3);
        checked(copy.into())?;
        libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC);
        Ok(OwnedFd::from_raw_fd(copy))
    }
}

/// Makes one thread stop with `SIGSTOP`.
pub fn interrupt(process: pid_t, task: pid_t) {
    // SAFETY: the call takes no pointers.
    unsafe { libc::syscall(libc::SYS_tgkill, process, task, libc::SIGSTOP) };
}

#[cfg(target_env = "gnu")]
type Request = libc::c_uint;
#[cfg(not(target_env = "gnu"))]
type Request = c_int;

/// For requests whose argument is a plain number.
fn request(request: Request, task: pid_t, data: usize) -> io::Result<()> {
    // SAFETY: none of the requests passed here reads or writes our own memory.
    checked(unsafe { libc::ptrace(request, task, 0usize, data) })
}

/// # Safety
/// `request` must touch no more than one `T`, and leave it valid.
unsafe fn exchange<T>(request: Request, task: pid_t, size: usize, mut value: T) -> io::Result<T> {
    // SAFETY: `value` outlives the call, and the caller promises the rest.
    checked(unsafe { libc::ptrace(request, task, size, &raw mut value) })?;
    Ok(value)
}

/// Runs in the child, before exec.
fn become_traced(randomizes_addresses: bool) -> io::Result<()> {
    let no_core_file = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: `no_core_file` outlives its call, and the others take no pointers.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &no_core_file);
        if !randomizes_addresses {
            libc::personality(libc::ADDR_NO_RANDOMIZE as libc::c_ulong);
        }
        // Covers the moment before `PTRACE_O_EXITKILL` can be set.
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        checked(libc::ptrace(libc::PTRACE_TRACEME, 0, 0usize, 0usize))
    }
}

fn checked(result: c_long) -> io::Result<()> {
    match result {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

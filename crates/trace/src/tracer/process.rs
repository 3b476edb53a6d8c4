//! The system calls that trace a process on x86-64 Linux.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::fs::{self, File};
use std::io;
use std::mem::{MaybeUninit, offset_of};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use libc::{c_int, c_long, pid_t, user_fpregs_struct, user_regs_struct};

use super::{Ending, Event, Launch};

pub const IS_SUPPORTED: bool = true;

/// A stopped child. Dropping it ends it. Only the thread that started it may use it.
pub struct Process {
    child: Child,
    memory: File,
}

struct Child {
    id: pid_t,
    is_reaped: Cell<bool>,
}

impl Process {
    /// Returns with the program stopped before its first instruction.
    pub fn start(path: &Path, launch: &Launch) -> io::Result<Self> {
        // A bare name must not be looked up in PATH.
        let path = std::path::absolute(path)?;
        let mut command = Command::new(&path);
        (command.arg0(launch.name.as_deref().unwrap_or(path.as_os_str())))
            .args(&launch.arguments)
            .envs(launch.environment.iter().cloned())
            .stdin(launch.input.replay()?)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0);
        // SAFETY: between fork and exec the closure makes only system calls, and allocates nothing.
        unsafe { command.pre_exec(become_traced) };
        let child = Child::new(command.spawn()?.id() as pid_t);
        if libc::WIFSTOPPED(child.wait()?) {
            let options = libc::PTRACE_O_EXITKILL
                | libc::PTRACE_O_TRACEFORK
                | libc::PTRACE_O_TRACEVFORK
                | libc::PTRACE_O_TRACECLONE
                | libc::PTRACE_O_TRACEEXEC;
            child.request(libc::PTRACE_SETOPTIONS, 0, options as usize)?;
        }
        let memory = format!("/proc/{}/mem", child.id);
        let memory = File::options().read(true).write(true).open(memory)?;
        Ok(Self { child, memory })
    }

    /// Where the program's entry point was loaded.
    pub fn entry_point(&self) -> io::Result<u64> {
        let vector = fs::read(format!("/proc/{}/auxv", self.child.id))?;
        let (words, _) = vector.as_chunks::<8>();
        let mut pairs = words.as_chunks::<2>().0.iter();
        let entry = pairs.find(|[key, _]| u64::from_le_bytes(*key) == libc::AT_ENTRY);
        Ok(u64::from_le_bytes(entry.ok_or(io::ErrorKind::NotFound)?[1]))
    }

    /// Ends the process from another thread.
    pub fn killer(&self) -> impl FnOnce() + Send + 'static {
        let id = self.child.id;
        move || kill(id)
    }

    pub fn read(&self, address: u64, into: &mut [u8]) -> io::Result<()> {
        self.memory.read_exact_at(into, address)
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.memory.write_all_at(bytes, address)
    }

    /// The general registers in DWARF's order, which ends with the instruction pointer.
    pub fn registers(&self) -> io::Result<[u64; 17]> {
        // SAFETY: the request fills this structure, which holds only integers.
        let r: user_regs_struct = unsafe { self.child.fetch(libc::PTRACE_GETREGS)? };
        Ok([
            r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11,
            r.r12, r.r13, r.r14, r.r15, r.rip,
        ])
    }

    pub fn vector_registers(&self) -> io::Result<[u128; 16]> {
        // SAFETY: the request fills this structure, which holds only integers.
        let all: user_fpregs_struct = unsafe { self.child.fetch(libc::PTRACE_GETFPREGS)? };
        Ok(std::array::from_fn(|index| {
            let words = all.xmm_space[index * 4..][..4].iter().rev();
            words.fold(0, |value, &word| value << 32 | u128::from(word))
        }))
    }

    pub fn jump_to(&self, address: u64) -> io::Result<()> {
        let offset = offset_of!(user_regs_struct, rip);
        (self.child).request(libc::PTRACE_POKEUSER, offset, address as usize)
    }

    /// Runs to the next event, delivering `signal` unless it is 0.
    pub fn resume(&self, signal: c_int) -> io::Result<Event> {
        self.child.request(libc::PTRACE_CONT, 0, signal as usize)?;
        self.next_event()
    }

    pub fn step(&self) -> io::Result<Event> {
        self.child.request(libc::PTRACE_SINGLESTEP, 0, 0)?;
        self.next_event()
    }

    fn next_event(&self) -> io::Result<Event> {
        let status = self.child.wait()?;
        if libc::WIFEXITED(status) {
            return Ok(Event::Ended(Ending::Exited(libc::WEXITSTATUS(status))));
        }
        if libc::WIFSIGNALED(status) {
            return Ok(Event::Ended(Ending::Signalled(libc::WTERMSIG(status))));
        }
        Ok(match (status >> 16, libc::WSTOPSIG(status)) {
            (0, libc::SIGTRAP) => Event::Trap,
            (0, signal) => Event::Signal(signal),
            (libc::PTRACE_EVENT_EXEC, _) => Event::Ended(Ending::Executed),
            (event, _) => {
                // SAFETY: the request stores one `unsigned long`: the new process or thread.
                let id: libc::c_ulong = unsafe { self.child.fetch(libc::PTRACE_GETEVENTMSG)? };
                // It is traced too, and has not run yet. A thread must be reaped before its leader.
                drop(Child::new(id as pid_t));
                Event::Ended(match event {
                    libc::PTRACE_EVENT_CLONE => Ending::StartedThread,
                    _ => Ending::Forked,
                })
            }
        })
    }
}

impl Child {
    fn new(id: pid_t) -> Self {
        Self {
            id,
            is_reaped: Cell::new(false),
        }
    }

    fn wait(&self) -> io::Result<c_int> {
        let mut status = 0;
        // SAFETY: `status` outlives the call.
        let mut wait = || unsafe { libc::waitpid(self.id, &mut status, libc::__WALL) };
        while let Err(error) = checked(wait().into()) {
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        self.is_reaped.set(!libc::WIFSTOPPED(status));
        Ok(status)
    }

    /// For requests whose arguments are plain numbers.
    fn request(&self, request: Request, address: usize, data: usize) -> io::Result<()> {
        // SAFETY: none of the requests passed here reads or writes our own memory.
        checked(unsafe { libc::ptrace(request, self.id, address, data) })
    }

    /// # Safety
    /// `request` must write one whole, valid `T`.
    unsafe fn fetch<T>(&self, request: Request) -> io::Result<T> {
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: `value` has room for a `T`, which the caller promises is what gets written.
        unsafe {
            checked(libc::ptrace(request, self.id, 0usize, value.as_mut_ptr()))?;
            Ok(value.assume_init())
        }
    }
}

#[cfg(target_env = "gnu")]
type Request = libc::c_uint;
#[cfg(not(target_env = "gnu"))]
type Request = c_int;

impl Drop for Child {
    fn drop(&mut self) {
        if !self.is_reaped.get() {
            kill(self.id);
        }
        while !self.is_reaped.get() && self.wait().is_ok() {}
    }
}

fn kill(id: pid_t) {
    // SAFETY: the call takes no pointers.
    unsafe { libc::kill(id, libc::SIGKILL) };
}

/// Runs in the child, before exec.
fn become_traced() -> io::Result<()> {
    let no_core_file = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: `no_core_file` outlives its call, and the others take no pointers.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &no_core_file);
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

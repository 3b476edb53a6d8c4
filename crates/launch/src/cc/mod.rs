//! `dbgkeep cc`: runs the user's compile, then gives its output better debug sections.
//!
//! The user's command always runs as typed, so its messages, status and side files are the
//! compiler's. Shadow builds run beside it in a temporary folder. An output is replaced only by a
//! file whose loaded bytes are the same, and in one step.

mod archive;
mod clang;
mod rustc;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs, thread};

use dbgkeep_dwarf::edit::{debug_bytes, same_loaded_bytes};
use dbgkeep_ir::Module;
pub use dbgkeep_repair::Stats;

use dbgkeep_driver::compile::{Compile, CompileError, DebugLevel, Family, Stage};
use dbgkeep_driver::scratch;

/// Why an output is as the compiler left it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    #[error("{0}")]
    Command(&'static str),
    #[error("a shadow build has other code than the compiler's output")]
    CodeDiffers,
    #[error("a shadow build failed: {0}")]
    Shadow(#[from] CompileError),
    #[error("cannot read the compiler's IR: {0}")]
    Ir(#[from] dbgkeep_ir::text::ReadError),
    #[error(transparent)]
    Object(#[from] dbgkeep_dwarf::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("dbgkeep has a bug; please report it with this command")]
    Bug,
}

#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Repaired {
    pub stats: Stats,
    /// Faults in the IR that the safe fixes removed.
    pub fixes: usize,
    pub debug_bytes_before: u64,
    pub debug_bytes_after: u64,
}

pub struct Delivery {
    /// An output, or where that is not known a source.
    pub file: PathBuf,
    pub result: Result<Repaired, Refusal>,
}

pub struct Launch {
    pub status: ExitStatus,
    /// Empty if the command failed, or was not a compile with `-g`.
    pub deliveries: Vec<Delivery>,
}

/// Fails only if the command cannot be started.
pub fn launch(program: &OsString, arguments: &[OsString]) -> io::Result<Launch> {
    let words: Vec<_> = [program].into_iter().chain(arguments).cloned().collect();
    let compile = env::current_dir()
        .ok()
        .and_then(|folder| Compile::parse(&words, &folder).ok());
    let mut stock = Command::new(program).args(arguments).spawn()?;
    let Some(compile) = compile.filter(makes_debug_info) else {
        return Ok(Launch {
            status: stock.wait()?,
            deliveries: Vec::new(),
        });
    };
    let shadows = guarded(|| Shadows::build(&compile));
    let status = stock.wait()?;
    let deliveries = match shadows {
        _ if !status.success() => Vec::new(),
        Ok(shadows) => shadows.deliver(&compile),
        Err(refusal) => vec![Delivery {
            file: compile.settings.sources[0].path.clone(),
            result: Err(refusal),
        }],
    };
    Ok(Launch { status, deliveries })
}

fn makes_debug_info(compile: &Compile) -> bool {
    let settings = &compile.settings;
    let is_discarded = settings
        .output
        .as_ref()
        .is_some_and(|it| it == Path::new("/dev/null"));
    settings.debug == DebugLevel::Full
        && settings.stage >= Stage::Object
        && !settings.sources.is_empty()
        && !is_discarded
}

/// A fault of ours must not fail the user's build.
fn guarded<T>(work: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or(Err(Refusal::Bug))
}

fn obstacle(compile: &Compile) -> Option<&'static str> {
    let settings = &compile.settings;
    let is_stream =
        |path: &PathBuf| path == Path::new("-") || fs::metadata(path).is_ok_and(|it| !it.is_file());
    let obstacles = [
        (
            compile.family == Family::Gcc,
            "the compiler is not based on LLVM",
        ),
        (settings.lto, "with LTO the code is made when it is linked"),
        (settings.splits_dwarf, "split DWARF is not supported"),
        (
            compile.has_several_codegen_units(),
            "rustc uses several codegen units; set `codegen-units = 1`",
        ),
        (
            settings
                .target
                .as_ref()
                .is_some_and(|it| !it.starts_with("x86_64")),
            "targets other than x86-64 ELF are not supported",
        ),
        (
            settings
                .sources
                .iter()
                .map(|it| &it.path)
                .chain(&settings.output)
                .any(is_stream),
            "the input or the output is not a regular file",
        ),
    ];
    obstacles.into_iter().find(|it| it.0).map(|it| it.1)
}

enum Work {
    Clang(Vec<Result<clang::Shadow, Refusal>>),
    Rustc(Box<rustc::Shadow>),
}

struct Shadows {
    folder: scratch::TempDir,
    work: Work,
}

impl Shadows {
    fn build(compile: &Compile) -> Result<Self, Refusal> {
        obstacle(compile).map_or(Ok(()), |reason| Err(Refusal::Command(reason)))?;
        let folder = scratch::folder()?;
        let work = match compile.family {
            Family::Rustc => Work::Rustc(Box::new(rustc::Shadow::build(compile, folder.path())?)),
            _ => Work::Clang(clang::build(compile, folder.path())),
        };
        Ok(Self { folder, work })
    }

    fn deliver(self, compile: &Compile) -> Vec<Delivery> {
        match self.work {
            Work::Clang(shadows) => clang::deliver(compile, shadows, self.folder.path()),
            Work::Rustc(shadow) => vec![shadow.deliver(compile)],
        }
    }
}

/// Runs two shadow builds side by side.
fn both<A: Send, B>(
    first: impl FnOnce() -> Result<A, Refusal> + Send,
    second: impl FnOnce() -> Result<B, Refusal>,
) -> Result<(A, B), Refusal> {
    thread::scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        Ok((first.join().unwrap_or(Err(Refusal::Bug))?, second?))
    })
}

fn read_module(path: &Path) -> Result<Module, Refusal> {
    Ok(dbgkeep_ir::text::read(&fs::read(path)?)?)
}

/// Unoptimised code keeps every variable in its slot, so there is nothing to recover.
fn repair_object(
    compile: &Compile,
    object: &[u8],
    module: &Module,
) -> Result<(Vec<u8>, Repaired), Refusal> {
    let (better, stats) = match compile
        .is_optimized()
        .then(|| dbgkeep_repair::repair(object, module))
    {
        // An empty source has no debug info, nor has a crate of macros and generic functions.
        None | Some(Err(dbgkeep_dwarf::Error::NoDebugInfo)) => (object.to_vec(), Stats::default()),
        Some(result) => result?,
    };
    let (debug_bytes_before, debug_bytes_after) = (debug_bytes(object)?, debug_bytes(&better)?);
    ensure_same_code(object, &better)?;
    Ok((
        better,
        Repaired {
            stats,
            fixes: 0,
            debug_bytes_before,
            debug_bytes_after,
        },
    ))
}

fn ensure_same_code(stock: &[u8], ours: &[u8]) -> Result<(), Refusal> {
    same_loaded_bytes(stock, ours)?
        .then_some(())
        .ok_or(Refusal::CodeDiffers)
}

/// Puts a program that was linked again in the place of the compiler's.
fn replace_program(output: &Path, relinked: &Path) -> Result<(), Refusal> {
    let ours = fs::read(relinked)?;
    ensure_same_code(&fs::read(output)?, &ours)?;
    Ok(scratch::replace_file(output, &ours)?)
}

impl std::ops::AddAssign for Repaired {
    fn add_assign(&mut self, other: Self) {
        self.stats += other.stats;
        self.fixes += other.fixes;
        self.debug_bytes_before += other.debug_bytes_before;
        self.debug_bytes_after += other.debug_bytes_after;
    }
}

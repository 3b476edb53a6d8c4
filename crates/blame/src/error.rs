//! Why a question cannot be answered, and what to do next.

use std::io;
use std::path::PathBuf;

use dbgkeep_driver::compile::CompileError;
use dbgkeep_trace::{tracer, validate};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error(transparent)]
    Project(#[from] dbgkeep_driver::project::Error),
    #[error(transparent)]
    Path(#[from] dbgkeep_dwarf::PathError),
    #[error(transparent)]
    Validate(#[from] validate::Error),
    #[error(transparent)]
    Trace(#[from] tracer::Error),
    #[error(
        "`{0}` is gcc, which has no LLVM passes to examine\n\
         help: give the same flags to clang (CMake: -DCMAKE_C_COMPILER=clang); `dbgkeep coverage` and `dbgkeep validate` read gcc's output"
    )]
    Gcc(String),
    #[error(
        "the command asks for no debug info about variables\nhelp: add `-g` (CMake: -DCMAKE_BUILD_TYPE=RelWithDebInfo)"
    )]
    NoDebugInfo,
    #[error(
        "with link-time optimisation the linker makes the code, and this command links nothing\n\
         help: name the program with `--binary`, or give the command that links it"
    )]
    NoLink,
    #[error(
        "with link-time optimisation the linker makes the code, and `losses` ranks one source at a time\n\
         help: ask again without `-flto` (cargo: set CARGO_PROFILE_RELEASE_LTO=false); most losses are the same"
    )]
    Lto,
    #[error("cannot read {}: {}", .0.display(), .1)]
    Binary(PathBuf, dbgkeep_dwarf::Error),
    #[error("{} has no section `{}`", .0.display(), .1)]
    NoSection(PathBuf, String),
    #[error(
        "no function with debug info is at {address:#x} in {}\n\
         help: give the address as in the file, as `addr2line` takes it; `dbgkeep debug` and `--core` work it out",
        .binary.display()
    )]
    NoFunctionAt { binary: PathBuf, address: u64 },
    #[error("there is no frame {asked}: the last is {last}")]
    NoFrame { asked: usize, last: usize },
    #[error(
        "no frame of the core has debug info for the program's own code\nhelp: build with `-g`, or choose a frame with `--frame`"
    )]
    NoOwnFrame,
    #[error("the command makes no code\nhelp: give the command that compiles the file")]
    NoCode,
    #[error("`{0}` is too old to report its passes\nhelp: use LLVM 16 or newer")]
    TooOld(String),
    #[error("cannot read the compiler's IR")]
    Ir(#[from] dbgkeep_ir::text::ReadError),
    #[error("cannot read the compiler's object")]
    Object(#[from] dbgkeep_dwarf::Error),
    #[error("cannot keep the compiler's output")]
    Io(#[from] io::Error),
    #[error(
        "replaying a Rust crate function by function takes clang {0}, the LLVM release of this rustc\n\
         help: install it, or name its folder with `--llvm-bin DIR`"
    )]
    NoClang(u32),
    #[error(
        "following IR to machine code takes `{0}` of LLVM {1} too\n\
         help: install it, or name its folder with `--llvm-bin DIR`"
    )]
    NoTool(&'static str, u32),
    #[error(
        "the command compiles no source file\nhelp: give the command that compiles the file, not the one that links it"
    )]
    NoSource,
    #[error(
        "the command compiles nothing from {file}, only {sources}\n\
         help: check the name, or give the command that compiles that file or uses its code",
        file = .file.display()
    )]
    NotInCommand { file: PathBuf, sources: String },
    #[error("{file} could be {candidates}\nhelp: give more of its path", file = .file.display())]
    AmbiguousFile { file: PathBuf, candidates: String },
    #[error("{file} has only {lines} lines", file = .file.display())]
    PastTheEnd { file: PathBuf, lines: usize },
    #[error("no variable `{name}` is in scope at line {line}\nhelp: {help}")]
    NoVariable {
        name: String,
        line: u32,
        help: NearMiss,
    },
    #[error("no copy of the line is in a function named `{name}`\nhelp: it is in {functions}")]
    NoFunction { name: String, functions: String },
    #[error(
        "`--run` needs a command that makes a program\n\
         help: {0}; or leave out `--run`, which only wrong values need"
    )]
    NoProgram(&'static str),
    #[error(
        "several programs use this library, and `--run` needs one\n\
         help: choose it, as in `-- cargo build --release --bin NAME`"
    )]
    SeveralPrograms,
}

/// The nearest thing to a variable that is not in scope.
#[derive(Debug, thiserror::Error)]
pub enum NearMiss {
    #[error("it is declared on line {0}, in a block that has ended here")]
    InEndedBlock(u32),
    #[error("did you mean `{0}`?")]
    SimilarName(String),
    #[error("in scope are {}", .0.join(", "))]
    OtherNames(Vec<String>),
    #[error("there is none at all; try another line")]
    EmptyScope,
}

//! Why a pipeline could not be checked.

use dbgkeep_driver::compile::CompileError;
use dbgkeep_ir::text::ReadError;
use dbgkeep_passes::BrokenIr;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "`{0}` is not `opt`\nhelp: have the front end write its IR, as `clang -Xclang -disable-llvm-passes -S -emit-llvm` does, and give `opt` that"
    )]
    NotOpt(String),
    #[error(
        "the `opt` command names no input file\nhelp: it runs more than once, so it cannot read standard input"
    )]
    NoInput,
    #[error("cannot read what `opt` printed after {pass}: {cause}")]
    Unreadable { pass: String, cause: ReadError },
    #[error("{pass} leaves broken IR: {cause}")]
    Broken { pass: String, cause: BrokenIr },
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

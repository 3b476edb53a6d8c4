//! Builds the C++ programs that ask libLLVM.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use dbgkeep_testkit::Scratch;

/// The program made from `source`. It is kept between runs, since LLVM's headers compile slowly.
pub fn build(source: &str) -> PathBuf {
    static BUILDING: Mutex<()> = Mutex::new(());
    let _guard = BUILDING.lock().unwrap();
    let scratch = Scratch::new();
    let query = ["--cxxflags", "--ldflags", "--libs"];
    let flags = scratch.run("llvm-config-22", &query);
    let mut hasher = DefaultHasher::new();
    (source, &flags).hash(&mut hasher);
    let name = format!("oracle-{:x}", hasher.finish());
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    if !program.exists() {
        scratch.write("oracle.cpp", source);
        let unfinished = program.with_extension(std::process::id().to_string());
        let mut args = vec!["oracle.cpp", "-o", unfinished.to_str().unwrap()];
        args.extend(flags.split_whitespace());
        scratch.run("clang++-22", &args);
        fs::rename(unfinished, &program).unwrap();
    }
    program
}

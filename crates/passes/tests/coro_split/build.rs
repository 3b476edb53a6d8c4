//! Takes C++ through clang's front end, the pass, and the rest of clang.

use std::fs;
use std::path::PathBuf;

use dbgkeep_ir::text;
use dbgkeep_passes::Pass;
use dbgkeep_testkit::{Scratch, repository_path};

pub const CLANG: &str = "clang++-22";

pub fn folder(name: &str) -> PathBuf {
    repository_path("crates/passes/tests/coro_split").join(name)
}

/// A scratch folder with a copy of the files in one of ours.
pub fn scratch_with(name: &str) -> Scratch {
    let scratch = Scratch::new();
    for entry in fs::read_dir(folder(name)).unwrap() {
        let entry = entry.unwrap();
        fs::copy(
            entry.path(),
            scratch.path(entry.file_name().to_str().unwrap()),
        )
        .unwrap();
    }
    scratch
}

/// What clang's front end makes of `source`.
pub fn front_end(scratch: &Scratch, source: &str, flags: &[&str]) -> String {
    let fixed = [
        "-std=c++20",
        "-w",
        "-Xclang",
        "-disable-llvm-passes",
        "-S",
        "-emit-llvm",
    ];
    scratch.run(CLANG, &[&fixed, flags, &[source, "-o", "-"]].concat())
}

/// The pass's output and its warnings.
pub fn run_pass(ir: &str, pass: Pass) -> (String, Vec<String>) {
    let mut module = text::read(ir.as_bytes()).unwrap();
    let warnings = dbgkeep_passes::run(&mut module, &[pass]).unwrap();
    let warnings = warnings.iter().map(ToString::to_string).collect();
    (String::from_utf8(text::write(&module)).unwrap(), warnings)
}

/// Splits every coroutine. Neither LLVM's verifier nor our lints may have anything to say.
#[track_caller]
pub fn split(scratch: &Scratch, ir: &str, pass: Pass) -> String {
    let (output, warnings) = run_pass(ir, pass);
    assert_eq!(warnings, [""; 0]);
    assert!(!output.contains("@llvm.coro.suspend"));
    assert_eq!(verify(scratch, &output), "");
    let findings =
        dbgkeep_lint::check(&text::read(output.as_bytes()).unwrap(), &Default::default());
    let findings = findings
        .iter()
        .map(|it| format!("{} in {:?}", it.message, it.function));
    assert_eq!(findings.collect::<Vec<_>>(), [""; 0]);
    output
}

/// What LLVM's verifier says.
pub fn verify(scratch: &Scratch, ir: &str) -> String {
    let args = ["-passes=verify", "-disable-output"];
    scratch.try_run("opt-22", &args, ir.as_bytes()).stderr
}

/// Compiles IR to the file `output`.
pub fn back_end(scratch: &Scratch, ir: &str, flags: &[&str], output: &str) {
    let input = format!("{output}.ll");
    scratch.write(&input, ir);
    scratch.run(CLANG, &[flags, &["-w", &input, "-o", output]].concat());
}

/// Builds `source` to `output` with the pass.
#[track_caller]
pub fn build(scratch: &Scratch, source: &str, pass: Pass, flags: &[&str], output: &str) {
    let split = split(scratch, &front_end(scratch, source, flags), pass);
    back_end(scratch, &split, flags, output);
}

/// Runs a program in the scratch folder and returns what it printed.
#[track_caller]
pub fn output_of(scratch: &Scratch, program: &str, args: &[&str]) -> String {
    // The leak checker needs ptrace, which containers often forbid.
    let command = [
        "120",
        "env",
        "ASAN_OPTIONS=detect_leaks=0",
        &format!("./{program}"),
    ];
    scratch.run("timeout", &[&command, args].concat())
}

//! Builds MIR files for tests: by hand around a small module, and with clang and llc.

use std::path::PathBuf;

use dbgkeep_mir::{MachineFunction, MirFile, proof};
use dbgkeep_testkit::{Scratch, files_in, repository_path};

pub const X86: &str = "x86_64-linux-gnu";
pub const ARM: &str = "aarch64-linux-gnu";

/// Two spill slots, which are at `$rsp + 0` and `$rsp + 8` if there is no prologue.
pub const X86_SLOTS: &str = "frameInfo: { stackSize: 24 }
stack:
  - { id: 0, type: spill-slot, offset: -32, size: 8 }
  - { id: 1, type: spill-slot, offset: -24, size: 8 }";

/// The same at `$sp + 0` and `$sp + 8`.
pub const ARM_SLOTS: &str = "frameInfo: { stackSize: 32 }
stack:
  - { id: 0, type: spill-slot, offset: -32, size: 8 }
  - { id: 1, type: spill-slot, offset: -24, size: 8 }";

pub fn input(name: &str) -> PathBuf {
    repository_path("crates/mir/tests/inputs").join(name)
}

pub fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
}

/// A file with the function `f` of `inputs/module.ll`, and `nodes` added to the module.
pub fn file_with(triple: &str, nodes: &str, fields: &str, body: &str) -> String {
    let module = indented(&format!("{}{nodes}", include_str!("../inputs/module.ll")));
    let body = indented(&body.lines().map(expand).collect::<Vec<_>>().join("\n"));
    format!(
        "--- |\n  target triple = \"{triple}\"\n{module}...\n---\nname: f\n{fields}\nbody: |\n{body}...\n"
    )
}

pub fn file(triple: &str, fields: &str, body: &str) -> String {
    file_with(triple, "", fields, body)
}

/// Writes out a test's shorthand: `E(` is `!DIExpression(`, `@N` at the end is a location, a debug
/// value without one is at `!7`, and a `+` in front marks what the pass adds.
pub fn expand(line: &str) -> String {
    let line = line.trim().replace(" E(", " !DIExpression(");
    let (line, note) = line
        .strip_prefix("+ ")
        .map_or((&line[..], ""), |rest| (rest, " ; derived"));
    let is_value = line.starts_with("DBG_VALUE") || line.starts_with("DBG_INSTR_REF");
    match line
        .rsplit_once(" @")
        .filter(|(_, number)| number.parse::<u32>().is_ok())
    {
        Some((bare, number)) if !bare.contains(' ') => format!("{bare} debug-location !{number}"),
        Some((text, number)) => format!("{text}, debug-location !{number}{note}"),
        None if is_value && !line.contains("debug-location") => {
            format!("{line}, debug-location !7{note}")
        }
        None => line.to_owned(),
    }
}

#[track_caller]
pub fn read(text: impl AsRef<[u8]>) -> MirFile {
    dbgkeep_mir::read(text.as_ref()).unwrap_or_else(|error| panic!("{error}"))
}

pub fn written(file: &MirFile) -> String {
    String::from_utf8(dbgkeep_mir::write(file)).unwrap()
}

/// The trimmed lines of the first function's body.
pub fn body_lines(text: &str) -> Vec<String> {
    let lines = text
        .split_once("\nbody:")
        .unwrap()
        .1
        .lines()
        .skip(1)
        .take_while(|line| *line != "...");
    lines
        .map(|line| line.trim().to_owned())
        .filter(|line| !line.is_empty())
        .collect()
}

/// Returns how many locations were proved.
#[track_caller]
pub fn assert_proved(file: &MirFile, context: &str) -> usize {
    let of_function = |function: &MachineFunction| {
        let report = proof::check(file, function).unwrap();
        if let Some(fault) = report.unproved.first() {
            let (claim, at) = (function.display(&fault.claim), function.display(&fault.at));
            panic!(
                "{}: {:?}\n{claim}\nat line {}: {at}\n{context}",
                function.name, fault.reason, fault.at.position.line
            );
        }
        report.proved
    };
    file.functions.iter().map(of_function).sum()
}

/// What the checker finds in a file's first function.
pub fn unproved(text: &str) -> Vec<proof::Unproved> {
    let file = read(text);
    proof::check(&file, &file.functions[0]).unwrap().unproved
}

/// A module of bitcode, and the level at which its back end runs.
pub struct Program {
    pub bitcode: String,
    pub level: &'static str,
}

impl Program {
    /// Runs llc on `input`, which is the bitcode or MIR made from it, and returns what it wrote.
    pub fn llc(
        &self,
        scratch: &Scratch,
        version: u32,
        input: &str,
        flags: &[&str],
        output: &str,
    ) -> Vec<u8> {
        let mut arguments = vec![self.level, "-relocation-model=pic", input, "-o", output];
        arguments.extend((self.level != "-O0").then_some("-emit-call-site-info"));
        arguments.extend(flags);
        scratch.run(format!("llc-{version}"), &arguments);
        std::fs::read(scratch.path(output)).unwrap()
    }

    pub fn stopped(&self, scratch: &Scratch, version: u32, stop: &str) -> Vec<u8> {
        self.llc(scratch, version, &self.bitcode, &[stop], "stopped.mir")
    }
}

pub fn compile(
    scratch: &Scratch,
    version: u32,
    source: &str,
    triple: &str,
    level: &'static str,
    flags: &[&str],
) -> Program {
    let bitcode = format!("{source}.{triple}{level}{}.{version}.bc", flags.concat());
    let (target, path) = (format!("--target={triple}"), input(source));
    let arguments = [
        &target,
        level,
        "-g",
        "-fPIC",
        "-c",
        "-emit-llvm",
        path.to_str().unwrap(),
        "-o",
        &bitcode,
    ];
    scratch.run(format!("clang-{version}"), &[&arguments, flags].concat());
    Program { bitcode, level }
}

/// The files `*.O0.bc` and `*.O2.bc` of the folder that `DBGKEEP_MIR_PROGRAMS` names.
/// `bench/live-debug-values.sh` fills one with Lua, zlib and a Rust crate.
pub fn large_programs() -> Vec<Program> {
    let folder =
        PathBuf::from(std::env::var_os("DBGKEEP_MIR_PROGRAMS").expect("DBGKEEP_MIR_PROGRAMS"));
    let program = |path: PathBuf| {
        let bitcode = path.to_str().unwrap().to_owned();
        Program {
            level: if bitcode.ends_with(".O0.bc") {
                "-O0"
            } else {
                "-O2"
            },
            bitcode,
        }
    };
    files_in(&folder, "bc").into_iter().map(program).collect()
}

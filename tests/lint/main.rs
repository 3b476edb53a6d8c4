//! `check`, `fix` and `rules`, judged by LLVM's verifier and by debuggers.

mod commands;
mod debuggers;
mod mistakes;
mod mutation;
mod pages;
mod rules;
mod scale;
mod typical;

use dbgkeep_ir::text;
use dbgkeep_lint::{Finding, Options, Safety, Severity};
use dbgkeep_testkit::{Finished, Scratch, repository_path};

fn input(name: &str) -> String {
    std::fs::read_to_string(repository_path("tests/lint/inputs").join(name)).unwrap()
}

fn dbgkeep(scratch: &Scratch, args: &[&str]) -> Finished {
    scratch.try_run(env!("CARGO_BIN_EXE_dbgkeep"), args, b"")
}

#[track_caller]
fn check_with(options: &Options, ir: &str) -> Vec<Finding> {
    let module = text::read(ir.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{ir}"));
    dbgkeep_lint::check(&module, options)
}

#[track_caller]
fn check(ir: &str) -> Vec<Finding> {
    check_with(&Options::default(), ir)
}

/// `rule function variable` for each finding.
fn summaries(findings: &[Finding]) -> Vec<String> {
    let summary = |it: &Finding| {
        let parts = [
            Some(it.rule.name()),
            it.function.as_deref(),
            it.variable.as_deref(),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    findings.iter().map(summary).collect()
}

fn has_error(findings: &[Finding]) -> bool {
    findings.iter().any(|it| it.severity() == Severity::Error)
}

/// The repaired text, which a second run must leave alone.
#[track_caller]
fn fix(ir: &str, allowed: Safety) -> String {
    let run = |ir: &[u8]| {
        let mut module = text::read(ir).unwrap();
        let fixed = dbgkeep_lint::fix(&mut module, &Options::default(), allowed);
        (text::write(&module), fixed.repaired)
    };
    let (once, _) = run(ir.as_bytes());
    let (_, again) = run(&once);
    assert!(again.is_empty(), "a second run repaired {again:#?}\n{ir}");
    String::from_utf8_lossy(&once).into_owned()
}

/// What one of LLVM's programs says of a module. It says nothing of a valid one.
fn complaint(program: &str, ir: &str) -> String {
    let passes = program.starts_with("opt").then_some("-passes=verify");
    let args: Vec<&str> = ["20", program, "-disable-output"]
        .into_iter()
        .chain(passes)
        .collect();
    let finished = Scratch::new().try_run("timeout", &args, ir.as_bytes());
    match finished.code {
        Some(0 | 1) => finished.stderr,
        code => format!("crashed ({code:?}): {}", finished.stderr),
    }
}

//! Lines in a repaired program: breakpoints, merged calls, and the figures for them.

mod breakpoints;
mod merged;

use dbgkeep_testkit::{Scratch, repository_path};
use serde_json::Value;

const DBGKEEP: &str = env!("CARGO_BIN_EXE_dbgkeep");

/// A scratch folder with copies of the repository's files, by their paths under `tests`.
fn scratch_with(paths: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for path in paths {
        let text = std::fs::read(repository_path(&format!("tests/{path}"))).unwrap();
        scratch.write(path.rsplit('/').next().unwrap(), text);
    }
    scratch
}

/// Runs a command, in which `dbgkeep` has a cache in the scratch folder and `~` is a space.
#[track_caller]
fn run(scratch: &Scratch, command: &str) -> String {
    let word = |it: &str| {
        if it == "dbgkeep" {
            DBGKEEP.to_owned()
        } else {
            it.replace('~', " ")
        }
    };
    let words: Vec<_> = command.split_whitespace().map(word).collect();
    let words: Vec<_> = ["DBGKEEP_CACHE_DIR=cache"]
        .into_iter()
        .chain(words.iter().map(String::as_str))
        .collect();
    let finished = scratch.try_run("env", &words, b"");
    assert!(matches!(finished.code, Some(0 | 1)), "{finished:?}");
    finished.stdout
}

#[track_caller]
fn json(scratch: &Scratch, arguments: &str) -> Value {
    let printed = run(
        scratch,
        &format!("dbgkeep {}", arguments.replacen(' ', " --format json ", 1)),
    );
    serde_json::from_str(&printed).unwrap()
}

//! `why` and `losses`, on the shared cases and on programs of their own.

mod answers;
mod cases;
mod frames;
mod kinds;
mod losses;
mod own_pipeline;
mod projects;
mod truth;

use dbgkeep_testkit::{Finished, Scratch, repository_path};
use serde_json::Value;

/// A scratch folder with copies of some of the repository's files.
fn scratch_with(paths: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for path in paths {
        let name = path.rsplit('/').next().unwrap();
        scratch.write(name, std::fs::read(repository_path(path)).unwrap());
    }
    scratch
}

/// Runs with a cache in the scratch folder.
fn dbgkeep(scratch: &Scratch, arguments: &str) -> Finished {
    let fixed = ["DBGKEEP_CACHE_DIR=cache", env!("CARGO_BIN_EXE_dbgkeep")];
    let words: Vec<_> = fixed
        .into_iter()
        .chain(arguments.split_whitespace())
        .collect();
    scratch.try_run("env", &words, b"")
}

#[track_caller]
fn json(scratch: &Scratch, arguments: &str) -> Value {
    let finished = dbgkeep(scratch, &arguments.replacen(' ', " --format json ", 1));
    assert_eq!(finished.code, Some(0), "{finished:?}");
    serde_json::from_str(&finished.stdout).unwrap()
}

#[track_caller]
fn assert_refused(scratch: &Scratch, arguments: &str, message: &str) {
    let finished = dbgkeep(scratch, arguments);
    assert_eq!(finished.code, Some(2), "{finished:?}");
    assert!(finished.stderr.contains(message), "{finished:?}");
}

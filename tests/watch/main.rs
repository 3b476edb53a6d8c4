//! `watch`, and the values that `debug` keeps. The right values are those of the source.

mod crashes;
mod debuggers;
mod lines;
mod processes;

use std::ops::Deref;

use dbgkeep_testkit::{Finished, Scratch, repository_path};
use serde_json::{Value, json};

const DBGKEEP: &str = env!("CARGO_BIN_EXE_dbgkeep");

/// One of `inputs`, built with optimisation in a folder of its own.
struct Built {
    scratch: Scratch,
    file: &'static str,
    binary: &'static str,
    source: String,
}

impl Built {
    fn new(file: &'static str) -> Self {
        Self::with_flags(file, &[])
    }

    /// Rust is built by cargo, with its default profile and debug info.
    fn with_flags(file: &'static str, flags: &[&str]) -> Self {
        let source =
            std::fs::read_to_string(repository_path(&format!("tests/watch/inputs/{file}")))
                .unwrap();
        let scratch = Scratch::new();
        scratch.write(file, &source);
        let binary = if file.ends_with(".rs") {
            "target/release/app"
        } else {
            "./app"
        };
        if file.ends_with(".rs") {
            let package = "[package]\nname = 'app'\nedition = '2021'\n[profile.release]\ndebug = true\n[workspace]\n";
            scratch.write(
                "Cargo.toml",
                format!("{package}[[bin]]\nname = 'app'\npath = '{file}'\n"),
            );
            scratch.run(
                "cargo",
                &["build", "--release", "--quiet", "--target-dir", "target"],
            );
        } else {
            let compiler = if file.ends_with(".c") {
                "clang-22"
            } else {
                "clang++-22"
            };
            let words = [&[compiler, "-g", "-O2", "-w", file, "-o", "app"], flags].concat();
            scratch.run(compiler, &words[1..]);
            let database =
                json!([{"directory": scratch.path(""), "file": file, "arguments": words}]);
            scratch.write("compile_commands.json", database.to_string());
        }
        Self {
            scratch,
            file,
            binary,
            source,
        }
    }

    /// The line that ends in a comment with this word.
    fn at(&self, marker: &str) -> String {
        let index = self
            .source
            .lines()
            .position(|it| it.ends_with(&format!("// {marker}")));
        format!(
            "{}:{}",
            self.file,
            index.expect("the marker is in the source") + 1
        )
    }

    fn watch(&self, arguments: &[&str]) -> Finished {
        self.try_run(DBGKEEP, &[&["watch", self.binary], arguments].concat(), b"")
    }

    #[track_caller]
    fn hits(&self, marker: &str, options: &[&str]) -> Vec<Value> {
        hits_in(&self.watch(&[&[&*self.at(marker), "--format", "json"], options].concat()))
    }

    /// For each hit, the values of some variables, joined by `; `.
    #[track_caller]
    fn values(&self, marker: &str, names: &str) -> Vec<String> {
        self.hits(marker, &[])
            .iter()
            .map(|it| values_in(it, names))
            .collect()
    }
}

impl Deref for Built {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

#[track_caller]
fn hits_in(finished: &Finished) -> Vec<Value> {
    assert_eq!(finished.code, Some(0), "{finished:?}");
    let report: Value = serde_json::from_str(&finished.stdout).unwrap();
    report["hits"].as_array().unwrap().clone()
}

#[track_caller]
fn variable<'h>(hit: &'h Value, name: &str) -> &'h Value {
    let mut all = hit["variables"].as_array().unwrap().iter();
    all.find(|it| it["name"] == name)
        .unwrap_or_else(|| panic!("no `{name}` in {hit}"))
}

#[track_caller]
fn values_in(hit: &Value, names: &str) -> String {
    let each = names
        .split(' ')
        .map(|name| variable(hit, name)["value"].as_str().unwrap_or("?"));
    each.collect::<Vec<_>>().join("; ")
}

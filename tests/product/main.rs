//! What every command shares: help, colours, pipes, interruption, installation and the promises
//! about the API and stored files.

mod api;
mod command_line;
mod doctor;
mod formats;
mod habits;
mod installation;
mod interruption;

use std::process::{Command, Stdio};

use dbgkeep_testkit::{Scratch, repository_path};

const DBGKEEP: &str = env!("CARGO_BIN_EXE_dbgkeep");

/// The command, to be run in the scratch folder with a cache and a temporary folder of its own.
fn dbgkeep(scratch: &Scratch, arguments: &str) -> Command {
    std::fs::create_dir_all(scratch.path("tmp")).unwrap();
    let mut command = Command::new(DBGKEEP);
    command
        .args(arguments.split_whitespace())
        .current_dir(scratch.path(""))
        .env("TMPDIR", scratch.path("tmp"))
        .env("DBGKEEP_CACHE_DIR", scratch.path("cache"))
        .stdin(Stdio::null());
    command
}

/// Copies one of the repository's files into the scratch folder, under its own name.
fn copy_in(scratch: &Scratch, path: &str) {
    let name = path.rsplit('/').next().unwrap();
    scratch.write(name, std::fs::read(repository_path(path)).unwrap());
}

/// Later releases keep every line of the listings in `promised/`. After adding to one, run the
/// tests with `DBGKEEP_BLESS=1` and read the change.
#[track_caller]
fn assert_as_listed(name: &str, today: &str) {
    let path = repository_path("tests/product/promised").join(name);
    if std::env::var_os("DBGKEEP_BLESS").is_some() {
        std::fs::write(&path, today).unwrap();
    }
    let listed = std::fs::read_to_string(path).unwrap();
    let change = similar::TextDiff::from_lines(listed.as_str(), today);
    assert!(listed == today, "{name}:\n{}", change.unified_diff());
}

fn commands(scratch: &Scratch) -> Vec<String> {
    let help = scratch.run(DBGKEEP, &["--help"]);
    let list = help.split("Commands:\n").nth(1).unwrap();
    let names: Vec<String> = (list.lines().take_while(|line| !line.is_empty()))
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .map(str::to_owned)
        .collect();
    assert!(names.len() >= 14, "{names:?}");
    names
}

//! Says a thing once in a build, however many of its compiles meet it.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::parent_id;

use dbgkeep_driver::cache::{Cache, fingerprint};

use crate::cli::output::{self, Printable};

/// The number is the version of the marks.
const AREA: &str = "said-1";
const BUILD_TOOLS: [&str; 5] = ["make", "gmake", "ninja", "samu", "cargo"];

#[derive(Hash)]
struct Process {
    id: u32,
    name: String,
    /// In ticks since the system started. It tells two processes of one id apart.
    started: String,
}

fn ancestors() -> impl Iterator<Item = Process> {
    let mut next = parent_id();
    std::iter::from_fn(move || {
        let (id, status) = (next, fs::read_to_string(format!("/proc/{next}/stat")).ok()?);
        let (name, rest) = status.split_once('(')?.1.rsplit_once(") ")?;
        let mut fields = rest.split(' ');
        next = fields.nth(1)?.parse().ok()?;
        let (name, started) = (name.to_owned(), fields.nth(17)?.to_owned());
        Some(Process { id, name, started })
    })
}

/// The outermost of the build tools that run us and each other, with at most shells between them.
fn build() -> Option<Process> {
    let is_tool = |it: &Process| BUILD_TOOLS.contains(&&*it.name);
    let is_part =
        |it: &Process| is_tool(it) || ["sh", "bash", "dash", "cmake"].contains(&&*it.name);
    ancestors()
        .skip(1)
        .take_while(is_part)
        .filter(is_tool)
        .last()
}

/// Always true outside a build.
pub fn is_first(reason: &str) -> bool {
    let mark = || {
        Some(
            Cache::of_user()
                .private_folder(AREA)?
                .ok()?
                .join(fingerprint(&(build()?, reason))),
        )
    };
    mark().is_none_or(|it| !it.exists() && File::create_new(it).is_ok())
}

/// cargo keeps what a compile prints, and prints it again on every later build. So this goes to cargo's own stream.
pub fn warn(message: &str) {
    let cargo = ancestors().nth(1).filter(|it| it.name == "cargo");
    let stream = cargo.map(|it| format!("/proc/{}/fd/2", it.id));
    // In a file, cargo would write over it.
    let stream = stream.filter(|it| fs::metadata(it).is_ok_and(|it| !it.is_file()));
    let written = stream.map(|it| {
        writeln!(
            File::options().append(true).open(it)?,
            "warning: {}",
            Printable(message)
        )
    });
    if written.is_none_or(|it| it.is_err()) {
        output::report_warning(message);
    }
}

//! The side of `dbgkeep debug` that keeps values: the debugger's copy of the program, and the
//! process that runs the program for it.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use anyhow::Context;
use dbgkeep_driver::cache::{Cache, fingerprint};
use dbgkeep_driver::scratch::replace_file;
use dbgkeep_dwarf::edit::File;
use dbgkeep_trace::remote::{self, Connection, Endpoint, Note, Voice};
use dbgkeep_trace::tracer::Program;

use crate::cli::builds::ShippedFiles;
use crate::cli::output::Printable;
use crate::cli::watch::sentences;

/// The program, for the process that runs it.
pub const BINARY: &str = "DBGKEEP_BINARY";
pub const BUILD: &str = "DBGKEEP_BUILD";
pub const SAME_SOURCES: &str = "DBGKEEP_SAME_SOURCES";
/// lldb starts its server with this word, and our script for gdb does likewise.
const SERVER_COMMAND: &str = "gdbserver";

struct Sentences;

/// A copy of the program whose debug info asks for kept values. It has the program's name.
pub fn debuggers_copy(binary: &Path) -> anyhow::Result<PathBuf> {
    let stamp = |path: &Path| {
        path.metadata()
            .and_then(|it| Ok((it.len(), it.modified()?)))
    };
    let key = fingerprint(&(binary, stamp(binary)?, stamp(&env::current_exe()?)?));
    let cache = Cache::of_user();
    let folder = cache
        .private_folder("debug")
        .context("there is no cache folder")??
        .join(key);
    let copy = folder.join(binary.file_name().unwrap_or_default());
    if !copy.is_file() {
        let bytes = remote::with_mailboxes(&File::open(binary)?)?;
        cache.trim();
        fs::create_dir_all(&folder)?;
        replace_file(&copy, &bytes)?;
        fs::set_permissions(&copy, binary.metadata()?.permissions())?;
    }
    Ok(copy)
}

/// Whether the debugger is told to open a core, or a process that it would trace by itself.
pub fn names_other_target(arguments: &[OsString]) -> bool {
    const WORDS: [&str; 8] = [
        "-p",
        "-pid",
        "--pid",
        "--attach-pid",
        "--attach-name",
        "remote",
        "extended-remote",
        "gdb-remote",
    ];
    let is_core = |path: &str| {
        let mut header = [0; 18];
        Path::new(path).is_file()
            && fs::File::open(path)
                .and_then(|mut it| it.read_exact(&mut header))
                .is_ok()
            && header.starts_with(b"\x7fELF")
            && header.ends_with(&[4, 0])
    };
    arguments
        .iter()
        .map(|it| it.to_string_lossy())
        .any(|argument| {
            is_core(&argument)
                || argument
                    .split([' ', '='])
                    .any(|it| WORDS.contains(&it) || is_core(it))
        })
}

/// Runs the program for a debugger, if that is what we were started for.
pub fn serve_if_asked() -> Option<anyhow::Result<()>> {
    let binary = env::var_os(BINARY)
        .filter(|_| env::args_os().nth(1).is_some_and(|it| it == SERVER_COMMAND))?;
    let words: Vec<_> = env::args_os()
        .filter_map(|it| it.into_string().ok())
        .collect();
    let words: Vec<_> = words.iter().flat_map(|it| it.split('=')).collect();
    let after = |option| words.windows(2).find(|it| it[0] == option)?[1].parse().ok();
    let (endpoint, is_lldb) = match (after("--fd"), after("--listening-fd")) {
        (Some(number), _) => (Endpoint::Connected(number), true),
        (_, number) => (Endpoint::Listening(number?), false),
    };
    Some(serve(Path::new(&binary), endpoint, is_lldb))
}

fn serve(binary: &Path, endpoint: Endpoint, is_lldb: bool) -> anyhow::Result<()> {
    // The terminal interrupts the debugger, the program and us alike.
    let is_interrupted = Arc::default();
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(&is_interrupted))?;
    let builds = ShippedFiles::new(
        env::var_os(BUILD).map(PathBuf::from),
        env::var_os(SAME_SOURCES).is_some(),
    );
    let (connection, program) = (Connection::open(endpoint)?, Program::open(binary)?);
    Ok(remote::serve(
        &program,
        &builds,
        connection,
        is_lldb,
        &Sentences,
        &is_interrupted,
    )?)
}

impl Voice for Sentences {
    fn sentence(&self, note: &Note) -> String {
        let sentence = match note {
            Note::Looping(function) => sentences::looping(function),
            Note::Slow(function) => sentences::slow(function),
            Note::NoSource(reason) => {
                format!("values are not kept here: {}", sentences::no_source(reason))
            }
            Note::Keeping(functions) if functions.is_empty() => {
                "no frame of this thread has a source in the build".to_owned()
            }
            Note::Keeping(functions) => format!(
                "the next run keeps the values of {} functions of this backtrace",
                functions.len()
            ),
        };
        sentence
            .lines()
            .map(|line| format!("dbgkeep: {}\n", Printable(line)))
            .collect()
    }
}

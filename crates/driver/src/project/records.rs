//! The commands that `cc` has seen, kept so that a later link or question needs no other description of the build.
//!
//! A record is found by its source or by its output. The latest command takes the place of earlier ones.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs, io};

use dbgkeep_dwarf::normalize;
use serde::{Deserialize, Serialize};

use crate::cache::{self, Cache, fingerprint};
use crate::compile::{Compile, Family, Invocation, LastRun};
use crate::{scratch, stamps};

/// The number is the version of the records.
const AREA: &str = "commands-1";
/// What a front end reads from the environment. Nothing else of it is stored.
const VARIABLES: [&str; 11] = [
    "CARGO_PKG_",
    "CARGO_MANIFEST_",
    "CARGO_CRATE_NAME",
    "CARGO_BIN_",
    "CARGO_PRIMARY_PACKAGE",
    "OUT_DIR",
    "RUSTC_BOOTSTRAP",
    "RUSTUP_TOOLCHAIN",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
];

#[derive(Serialize, Deserialize)]
struct Record {
    directory: PathBuf,
    family: Family,
    words: Vec<String>,
    environment: Vec<(String, String)>,
    began: SystemTime,
}

/// Whether a variable of the environment can change what a front end makes of any source.
pub fn is_read_by_front_ends(name: &str) -> bool {
    VARIABLES
        .iter()
        .any(|it| name == *it || it.ends_with('_') && name.starts_with(it))
}

/// A command that is not UTF-8 is not recorded.
pub fn save(cache: &Cache, compile: &Compile, began: SystemTime) -> io::Result<()> {
    let Some(folder) = cache.private_folder(AREA).transpose()? else {
        return Ok(());
    };
    let outputs = compile.outputs();
    let list = dependency_list(compile).unwrap_or_default();
    let text = |word: &OsString| word.to_str().map(str::to_owned);
    let inherited = env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy();
        is_read_by_front_ends(&name) || stamps::listed_variables(&list).any(|it| it == name)
    });
    let environment = inherited.chain(compile.environment.clone());
    let arguments = compile.arguments.iter().flat_map(|it| &it.words);
    let words = [&compile.program].into_iter().chain(arguments).map(text);
    let record = Record {
        directory: compile.directory.clone(),
        family: compile.family,
        words: (words.collect::<Option<_>>()).ok_or(io::ErrorKind::InvalidData)?,
        environment: (environment.filter_map(|it| text(&it.0).zip(text(&it.1)))).collect(),
        began,
    };
    let json = serde_json::to_vec(&record)?;
    let sources = compile.settings.sources.iter();
    let mut keys = sources
        .map(|it| compile.directory.join(&it.path))
        .chain(outputs);
    keys.try_for_each(|key| scratch::replace_file(&folder.join(file_name(&key)), &json))
}

/// The one that cargo has rustc write.
fn dependency_list(compile: &Compile) -> Option<String> {
    let name = [compile.crate_name()?, &compile.settings.output_suffix, ".d"].concat();
    let folder = compile
        .directory
        .join(compile.settings.output_folder.as_ref()?);
    fs::read_to_string(folder.join(name)).ok()
}

/// The command that last compiled this source, or made this object or crate.
pub fn find(cache: &Cache, file: &Path) -> Option<Compile> {
    let path = cache.private_folder(AREA)?.ok()?.join(file_name(file));
    let record: Record = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
    cache::touch(&path).ok();
    let mut words = record.words.into_iter().map(OsString::from);
    let invocation = Invocation {
        program: words.next()?,
        arguments: words.collect(),
        environment: (record
            .environment
            .into_iter()
            .map(|it| (it.0.into(), it.1.into())))
        .collect(),
    };
    Some(Compile {
        is_repaired: true,
        last_run: LastRun::Began(record.began),
        ..Compile::of(invocation, record.family, &record.directory).ok()?
    })
}

/// The commands of the crates that a crate depends on, directly or not.
pub fn of_externs(cache: &Cache, compile: &Compile) -> Vec<Compile> {
    let (mut pending, mut seen) = (
        Vec::from_iter(compile.externs()),
        std::collections::HashSet::new(),
    );
    let mut found = Vec::new();
    while let Some(path) = pending.pop() {
        // The code of a macro does not get into the program.
        let is_macro = |it: &Compile| {
            it.settings
                .crate_types
                .iter()
                .any(|kind| kind == "proc-macro")
        };
        if seen.insert(file_name(&path))
            && let Some(compile) = find(cache, &path).filter(|it| !is_macro(it))
        {
            pending.extend(compile.externs());
            found.push(compile);
        }
    }
    found
}

fn file_name(key: &Path) -> String {
    fingerprint(&crate_file(key)) + ".json"
}

/// rustc is given a crate's metadata in the place of its archive.
pub fn crate_file(path: &Path) -> PathBuf {
    let mut path = normalize(path);
    if path.extension().is_some_and(|it| it == "rmeta") {
        path.set_extension("rlib");
    }
    path
}

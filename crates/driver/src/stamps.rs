//! Tells from the sizes and times of files whether a build's kept results still hold.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::cache::fingerprint;
use crate::compile::{Compile, Role};
use crate::llvm_tools::on_path;

/// A compiler that is built as shared libraries can change while its program stays the same.
const COMPILER_LIBRARIES: &[&str] = &["libLLVM", "libclang-cpp", "librustc_driver"];

/// Stands for the compiler, and for every file that an option names: plugins, profiles, other crates.
pub fn tools_stamp(compile: &Compile) -> String {
    let program = Path::new(&compile.program);
    let program = (program.to_str().and_then(on_path)).unwrap_or_else(|| program.to_owned());
    let program = fs::canonicalize(program).unwrap_or_default();
    let libraries = fs::read_dir(program.with_file_name("../lib"))
        .into_iter()
        .flatten()
        .flatten();
    let libraries = libraries.map(|entry| entry.path()).filter(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.contains(".so") && COMPILER_LIBRARIES.iter().any(|it| name.starts_with(it))
    });
    let words: Vec<_> = compile
        .words(&[Role::Other])
        .map(|it| it.to_string_lossy())
        .collect();
    let named = words.iter().flat_map(|word| {
        word.split(['=', ',', ' '])
            .chain(word.split_once('=').map(|it| it.1))
            .chain([&**word])
    });
    stamp(
        [program.clone()]
            .into_iter()
            .chain(libraries)
            .chain(named.map(|it| compile.directory.join(it))),
    )
}

/// The files in a list of dependencies, as `make` reads it. `None` if one is not there: a name that was
/// not understood could be that of a file that changes.
pub fn listed_files(compile: &Compile, list: &str) -> Option<Vec<PathBuf>> {
    let text = list.replace("\\\n", " ").replace("\\ ", "\0");
    let names = text.lines().next()?.split_once(": ")?.1.split_whitespace();
    let unescaped = names.map(|name| {
        name.replace('\0', " ")
            .replace("\\#", "#")
            .replace("$$", "$")
    });
    let paths: Vec<_> = unescaped.map(|name| compile.directory.join(name)).collect();
    paths.iter().all(|path| path.is_file()).then_some(paths)
}

/// The variables of the environment that rustc's list of dependencies names.
pub fn listed_variables(list: &str) -> impl Iterator<Item = &str> {
    list.lines()
        .filter_map(|line| line.strip_prefix("# env-dep:")?.split('=').next())
}

/// Stands for the environment and for the files in a list of dependencies.
pub fn sources_stamp(compile: &Compile, dependencies: &Path) -> Option<String> {
    let paths = listed_files(compile, &fs::read_to_string(dependencies).ok()?)?;
    let mut environment: Vec<_> = std::env::vars_os()
        .chain(compile.environment.clone())
        .collect();
    environment.sort();
    Some(fingerprint(&(stamp(paths), environment)))
}

pub fn stamp(paths: impl IntoIterator<Item = PathBuf>) -> String {
    let about = |path: PathBuf| {
        let about = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
        Some((path, about.len(), last_change(&about)))
    };
    let mut files: Vec<_> = paths.into_iter().filter_map(about).collect();
    files.sort();
    fingerprint(&files)
}

/// When a file was last written or put in its place. Unlike the time of modification, `mv` and `cp -p` do not keep this.
pub fn last_change(about: &fs::Metadata) -> SystemTime {
    let since_epoch = Duration::new(about.ctime().max(0) as u64, about.ctime_nsec() as u32);
    SystemTime::UNIX_EPOCH + since_epoch
}

/// A time that parts the files: none that is written from now on is older, and none so far is newer.
pub fn now() -> SystemTime {
    // Linux stamps a file by either clock, so the coarse one must first catch up. It is a tick behind at most.
    let precise = SystemTime::now();
    for _ in 0..20 {
        if coarse_now() >= precise {
            break;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    coarse_now()
}

fn coarse_now() -> SystemTime {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::RealtimeCoarse);
    SystemTime::UNIX_EPOCH + Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

//! What `repair` and `cc` say about the units that they leave.

use std::path::Path;

use dbgkeep_launch::Absence;

use crate::cli::output::command_line;

pub fn absence(absence: &Absence) -> String {
    let text = match absence {
        Absence::NotInBuild => "the build has no command for it".to_owned(),
        Absence::Unoptimized => "it is not optimised, so nothing is lost".to_owned(),
        Absence::AlreadyRepaired => "it has been repaired before".to_owned(),
        Absence::SplitByUs => "`dbgkeep cc --coro-split` made it, and has done what can be done".to_owned(),
        Absence::NotLlvm => "its compiler is not based on LLVM".to_owned(),
        Absence::SeveralCommands => {
            "the build compiles its source with several sets of options; give a database with only this binary's".to_owned()
        }
        Absence::FrontEndFailed(cause) => format!("the front end gave no IR: {cause}"),
        Absence::NotRepeatable => {
            "a second run of the front end can give another program: a macro expands to the time or to a random value".to_owned()
        }
        Absence::Changed(path) => format!("the source {} has changed since the binary was built", path.display()),
        Absence::Newer(path) => format!(
            "the source {} may have changed: it is newer than the binary, which has no checksum for it \
             (if it is the same, give --same-sources)",
            path.display()
        ),
        Absence::Outdated => "its crate's sources, dependencies or options have changed since the binary was built".to_owned(),
        Absence::OtherCompiler(now) => format!("the binary was built by another compiler than the build's {now}"),
        Absence::OtherCode(name) => {
            format!("the build now has other code for {name}, so its sources or options have changed")
        }
    };
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `given` is the value of `--debug-file`, which may be a folder.
pub fn how_to_load(given: &Path, written: &Path, binary: &Path) -> String {
    let [given_text, binary] = [given, binary].map(Path::to_string_lossy);
    match given == written {
        true => format!(
            "a stripped copy finds it beside itself after: {}",
            command_line(
                [
                    "objcopy",
                    "--strip-debug",
                    &format!("--add-gnu-debuglink={given_text}"),
                    &binary
                ]
                .into_iter()
            )
        ),
        false => format!(
            "debuggers find it after `set debug-file-directory {given_text}` (gdb) \
             or `settings set target.debug-file-search-paths {given_text}` (lldb)"
        ),
    }
}

//! The user's source files, for showing beside a result.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use dbgkeep_dwarf::coverage::LineCoverage;
use dbgkeep_ir::text::without_bom;

const MAX_FILE_BYTES: u64 = 64 << 20;
/// A function whose lines lie further apart than this is listed without the lines between.
const MAX_GAP_LINES: u32 = 40;

pub struct Source {
    lines: Vec<String>,
}

impl Source {
    /// `None` unless the path names an ordinary file: it comes from an input, and could name a device.
    pub fn read(path: &Path) -> Option<Self> {
        let about = path.metadata().ok()?;
        if !about.is_file() || about.len() > MAX_FILE_BYTES {
            return None;
        }
        let mut bytes = Vec::new();
        let mut file = File::open(path).ok()?.take(about.len());
        file.read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let lines = without_bom(&*text).lines();
        Some(Self {
            lines: lines.map(|line| line.trim_end().to_owned()).collect(),
        })
    }

    /// Counted from 1.
    pub fn line(&self, number: u32) -> Option<&str> {
        Some(self.lines.get((number as usize).checked_sub(1)?)?)
    }
}

/// The path from the current folder if it is below that, or from the folder that cargo or rustc
/// names with a hash. It is still the path's end, and so good for `why` and `--include`.
pub fn short_path(path: &str) -> &str {
    static HERE: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::current_dir().ok());
    let below = |here: &PathBuf| Path::new(path).strip_prefix(here).ok()?.to_str();
    let after = |prefix| Some(path.split_once(prefix)?.1.split_once('/')?.1);
    let short = (after("/.cargo/registry/src/"))
        .or_else(|| HERE.as_ref().and_then(below))
        .or_else(|| after("/rustc/").filter(|rest| rest.starts_with("library/")));
    short.filter(|short| !short.is_empty()).unwrap_or(path)
}

/// A line of a function's listing.
pub struct ListedLine<'a> {
    pub number: u32,
    pub stop: Option<&'a LineCoverage>,
}

/// The lines with a stop and, if there is source to show, those from `first` on that lead to them.
pub fn listed_lines(first: u32, stops: &[LineCoverage], has_source: bool) -> Vec<ListedLine<'_>> {
    let (mut lines, mut next) = (Vec::new(), first);
    for stop in stops {
        if has_source && stop.line.saturating_sub(next) <= MAX_GAP_LINES {
            lines.extend((next..stop.line).map(|number| ListedLine { number, stop: None }));
        }
        lines.push(ListedLine {
            number: stop.line,
            stop: Some(stop),
        });
        next = stop.line.saturating_add(1);
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::short_path;

    #[test]
    fn a_folder_named_with_a_hash_is_left_out() {
        for (path, short) in [
            (
                "/u/.cargo/registry/src/index-19cf/nom-8.0.0/src/lib.rs",
                "nom-8.0.0/src/lib.rs",
            ),
            (
                "/rustc/598076/library/core/src/ptr/mod.rs",
                "library/core/src/ptr/mod.rs",
            ),
            ("/u/rustc/compiler/lib.rs", "/u/rustc/compiler/lib.rs"),
        ] {
            assert_eq!(short_path(path), short);
        }
    }
}

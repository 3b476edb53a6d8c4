//! Follows `#include` lines, to find the sources that may use a header.
//!
//! It ignores conditions and macros. A source too many only costs a compile, and asking the
//! preprocessor would cost one for every source of the project.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use dbgkeep_dwarf::normalize;
use dbgkeep_ir::text::without_bom;

/// The names that each file includes.
#[derive(Default)]
pub(super) struct Includes(HashMap<PathBuf, Vec<PathBuf>>);

impl Includes {
    /// Through how many other headers `source` includes `header`, when it is compiled with `words` in `directory`.
    pub fn depth_of(
        &mut self,
        header: &Path,
        source: PathBuf,
        words: &[String],
        directory: &Path,
    ) -> Option<usize> {
        let values = |options: &'static [&str]| {
            (words.windows(2)).filter_map(move |pair| {
                let joined = options
                    .iter()
                    .find_map(|option| pair[0].strip_prefix(option))?;
                Some(directory.join(if joined.is_empty() { &pair[1] } else { joined }))
            })
        };
        let folders: Vec<_> = values(&["-I", "-iquote", "-isystem", "-idirafter"]).collect();
        let mut queue =
            VecDeque::from_iter(values(&["-include"]).chain([source]).map(|path| (path, 0)));
        let mut seen = HashSet::new();
        while let Some((path, depth)) = queue.pop_front() {
            let names = self
                .0
                .entry(path.clone())
                .or_insert_with(|| included_by(&path));
            if names
                .iter()
                .chain([&path])
                .any(|name| name.file_name() == header.file_name())
            {
                return Some(depth);
            }
            for name in names.iter() {
                let places = path
                    .parent()
                    .into_iter()
                    .chain(folders.iter().map(PathBuf::as_path));
                let found = places
                    .map(|folder| normalize(&folder.join(name)))
                    .find(|it| seen.contains(it) || it.is_file());
                queue.extend(
                    found
                        .filter(|it| seen.insert(it.clone()))
                        .map(|it| (it, depth + 1)),
                );
            }
        }
        None
    }
}

fn included_by(path: &Path) -> Vec<PathBuf> {
    let bytes = fs::read(path).unwrap_or_default();
    let name = |line: &str| {
        let rest = line
            .trim_start()
            .strip_prefix('#')?
            .trim_start()
            .strip_prefix("include")?;
        rest.split(['"', '<', '>']).nth(1).map(PathBuf::from)
    };
    String::from_utf8_lossy(without_bom(&*bytes))
        .lines()
        .filter_map(name)
        .collect()
}

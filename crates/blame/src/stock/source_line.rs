//! Finds the compile that has code from the file in question, and the file's names in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use dbgkeep_driver::compile::{self, Source};
use dbgkeep_driver::paths::{is_named, is_same_file};
use dbgkeep_dwarf::normalize;
use dbgkeep_ir::text::without_bom;
use dbgkeep_ir::{Field, Node, NodeKind};

use super::build::{Build, check_supported};
use super::builds::Builds;
use crate::error::Error;

pub(crate) struct SourceLine {
    /// As the debug info has it.
    pub path: PathBuf,
    pub number: u32,
    /// `None` if the file cannot be read.
    pub text: Option<String>,
    /// The `filename` of each `DIFile` for the file.
    spellings: Vec<String>,
}

/// How many more sources are tried when the first with code from the file lacks the line.
const MAX_OTHER_SOURCES: usize = 8;

type Found = (Rc<Build>, SourceLine);

/// The likeliest compile, and some others that are made only when they are asked for.
pub(crate) fn builds_with<'a>(
    (file, number): (&'a Path, u32),
    builds: &'a Builds<'a>,
    likeliest: Option<&Source>,
) -> Result<(Found, impl Iterator<Item = Found> + 'a), Error> {
    let compiles = builds.compiles;
    let mut sources: Vec<_> = compile::sources_of(compiles).collect();
    if sources.is_empty() {
        compiles.iter().try_for_each(check_supported)?;
        return Err(Error::NoSource);
    }
    // A header may be in any of them.
    sources.sort_by_key(|(compile, source)| {
        let is_likeliest = likeliest.is_some_and(|it| std::ptr::eq(it, *source));
        (
            !is_likeliest,
            !is_named(file, &compile.directory.join(&source.path)),
        )
    });
    let names = sources.iter().take(8);
    let names: Vec<_> = (names.map(|(_, source)| source.path.display().to_string())).collect();
    let mut attempts = sources.into_iter().map(move |(compile, source)| {
        let build = builds.of((compile, source))?;
        Ok::<_, Error>(SourceLine::in_build(&build, file, number)?.map(|line| (build, line)))
    });
    let first = attempts.find_map(Result::transpose);
    let first = first.ok_or_else(|| Error::NotInCommand {
        file: file.to_owned(),
        sources: names.join(", "),
    })??;
    Ok((first, attempts.take(MAX_OTHER_SOURCES).flatten().flatten()))
}

/// The text of a line, or else how many lines the file has. `None` if the file cannot be read.
pub(crate) fn read_line(path: &Path, number: u32) -> Option<Result<String, usize>> {
    let bytes = fs::read(path).ok()?;
    let text = String::from_utf8_lossy(without_bom(&*bytes));
    let line = text.lines().nth((number as usize).wrapping_sub(1));
    Some(
        line.map(|line| line.trim().to_owned())
            .ok_or_else(|| text.lines().count()),
    )
}

impl SourceLine {
    fn in_build(build: &Build, file: &Path, number: u32) -> Result<Option<Self>, Error> {
        let mut matching = files_named(build, file);
        let on_disk = |path: &Path| build.compile.directory.join(path);
        if matching
            .keys()
            .any(|path| is_same_file(&on_disk(path), file))
        {
            matching.retain(|path, _| is_same_file(&on_disk(path), file));
        } else if matching.len() > 1 {
            let paths: Vec<_> = matching
                .keys()
                .map(|path| path.display().to_string())
                .collect();
            return Err(Error::AmbiguousFile {
                file: file.to_owned(),
                candidates: paths.join(" or "),
            });
        }
        let Some((path, spellings)) = matching.pop_first() else {
            return Ok(None);
        };
        let past_the_end = |lines| Error::PastTheEnd {
            file: file.to_owned(),
            lines,
        };
        Ok(Some(Self {
            text: read_line(&on_disk(&path), number)
                .transpose()
                .map_err(past_the_end)?,
            path,
            number,
            spellings,
        }))
    }

    /// Whether LLVM means the file by this name.
    pub fn is_spelled(&self, name: &[u8]) -> bool {
        self.spellings
            .iter()
            .any(|spelling| spelling.as_bytes() == name)
    }

    pub fn is_file_of(&self, location: Node) -> bool {
        let name = location.file().and_then(|file| file.text(Field::Filename));
        name.is_some_and(|name| self.is_spelled(name))
    }
}

fn files_named(build: &Build, wanted: &Path) -> BTreeMap<PathBuf, Vec<String>> {
    let mut files: BTreeMap<PathBuf, Vec<String>> = BTreeMap::new();
    let nodes = build.module.metadata.ids().map(|id| build.module.node(id));
    for file in nodes.filter(|node| node.kind() == NodeKind::File) {
        let text =
            |field| String::from_utf8_lossy(file.text(field).unwrap_or_default()).into_owned();
        let path = normalize(&Path::new(&text(Field::Directory)).join(text(Field::Filename)));
        if path.file_name() == wanted.file_name()
            && is_named(wanted, &build.compile.directory.join(&path))
        {
            files.entry(path).or_default().push(text(Field::Filename));
        }
    }
    files
}

//! Finds the compile that has code from the file in question, and the file's names in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use dbgkeep_dwarf::normalize;
use dbgkeep_ir::{Field, Node, NodeKind};

use super::{Error, Question};
use crate::replay::{self, Build};
use dbgkeep_driver::compile::{self, Compile};

pub(super) struct SourceFile {
    /// As the debug info has it.
    pub path: PathBuf,
    /// The `filename` of each `DIFile` for it.
    spellings: Vec<String>,
    /// The text of the line in question.
    pub line_text: Option<String>,
}

/// How many more sources are tried when the first with code from the file lacks the line.
const MAX_OTHER_SOURCES: usize = 8;

type Found = (Build, SourceFile);

/// The likeliest compile, and some others that are made only when they are asked for.
pub(super) fn find<'a>(
    question: &'a Question,
    compiles: &'a [Compile],
) -> Result<(Found, impl Iterator<Item = Found> + 'a), Error> {
    let mut sources: Vec<_> = compile::sources_of(compiles).collect();
    if sources.is_empty() {
        compiles.iter().try_for_each(replay::check_supported)?;
        return Err(Error::NoSource);
    }
    // A header may be in any of them.
    sources.sort_by_key(|(compile, source)| {
        !is_named(&question.file, &compile.directory.join(&source.path))
    });
    let names = sources.iter().take(8);
    let names: Vec<_> = (names.map(|(_, source)| source.path.display().to_string())).collect();
    let mut attempts = sources.into_iter().map(|(compile, source)| {
        let build = Build::new(compile, source, &question.cache, &question.tools)?;
        Ok::<_, Error>(SourceFile::in_build(&build, question)?.map(|file| (build, file)))
    });
    let first = attempts.find_map(Result::transpose);
    let first = first.ok_or_else(|| Error::NotInCommand {
        file: question.file.clone(),
        sources: names.join(", "),
    })??;
    Ok((first, attempts.take(MAX_OTHER_SOURCES).flatten().flatten()))
}

impl SourceFile {
    fn in_build(build: &Build, question: &Question) -> Result<Option<Self>, Error> {
        let mut matching = files_named(build, &question.file);
        let on_disk = |path: &Path| build.compile.directory.join(path);
        if matching
            .keys()
            .any(|path| is_same_file(&on_disk(path), &question.file))
        {
            matching.retain(|path, _| is_same_file(&on_disk(path), &question.file));
        } else if matching.len() > 1 {
            let paths: Vec<_> = matching
                .keys()
                .map(|path| path.display().to_string())
                .collect();
            return Err(Error::AmbiguousFile {
                file: question.file.clone(),
                candidates: paths.join(" or "),
            });
        }
        let Some((path, spellings)) = matching.pop_first() else {
            return Ok(None);
        };
        let text = fs::read(on_disk(&path)).ok();
        let text = text.as_deref().map(String::from_utf8_lossy);
        let lines: Option<Vec<_>> = text
            .as_ref()
            .map(|text| dbgkeep_ir::text::without_bom(&**text).lines().collect());
        let line_text =
            lines.map(
                |lines| match lines.get((question.line as usize).wrapping_sub(1)) {
                    Some(line) => Ok(line.trim().to_owned()),
                    None => Err(Error::PastTheEnd {
                        file: question.file.clone(),
                        lines: lines.len(),
                    }),
                },
            );
        Ok(Some(Self {
            path,
            spellings,
            line_text: line_text.transpose()?,
        }))
    }

    pub fn is_spelled(&self, name: &[u8]) -> bool {
        self.spellings
            .iter()
            .any(|spelling| spelling.as_bytes() == name)
    }

    pub fn holds(&self, location: Node) -> bool {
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

/// As in a debugger, the end of a path is enough.
pub(super) fn is_named(wanted: &Path, path: &Path) -> bool {
    normalize(path).ends_with(normalize(wanted)) || is_same_file(wanted, path)
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    fs::canonicalize(one).is_ok_and(|one| fs::canonicalize(other).is_ok_and(|other| one == other))
}

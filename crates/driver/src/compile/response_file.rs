//! `@FILE` arguments.

use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

use dbgkeep_ir::text::without_bom;

use super::{CompileError, Family};

/// Ends a response file that names itself.
const MAX_FILES: usize = 2000;

pub(super) fn expand(
    words: &[OsString],
    family: Family,
    directory: &Path,
) -> Result<Vec<OsString>, CompileError> {
    let mut pending: Vec<OsString> = words.iter().rev().cloned().collect();
    let mut expanded = Vec::new();
    let mut files = 0;
    while let Some(word) = pending.pop() {
        let name = word.to_str().and_then(|word| word.strip_prefix('@'));
        // To clang and gcc a word such as `@rpath/lib`, which names no file, is an ordinary one.
        let is_file = |name: &&str| family == Family::Rustc || directory.join(name).exists();
        let Some(name) = name.filter(is_file) else {
            expanded.push(word);
            continue;
        };
        files += 1;
        let inner = match files {
            ..=MAX_FILES => read(&directory.join(name), family),
            _ => Err(io::Error::other(
                "response files name each other in a circle",
            )),
        };
        let inner = inner.map_err(|source| CompileError::ResponseFile {
            path: name.into(),
            source,
        })?;
        pending.extend(inner.into_iter().rev().map(OsString::from));
    }
    Ok(expanded)
}

fn read(path: &Path, family: Family) -> io::Result<Vec<String>> {
    let text = fs::read_to_string(path)?;
    let text = without_bom(text.as_str());
    Ok(match family {
        Family::Rustc => text.lines().map(str::to_owned).collect(),
        Family::Clang | Family::Gcc => split_like_gcc(text),
    })
}

/// Unlike in a shell, a backslash escapes within any quotes too, and `#` starts no comment.
fn split_like_gcc(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\\', _) => word.get_or_insert_default().extend(characters.next()),
            (_, Some(opening)) if character == opening => quote = None,
            ('\'' | '"', None) => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (_, None) if character.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}

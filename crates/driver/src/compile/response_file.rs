//! `@FILE` arguments.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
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
        pending.extend(inner.into_iter().rev().map(OsString::from_vec));
    }
    Ok(expanded)
}

fn read(path: &Path, family: Family) -> io::Result<Vec<Vec<u8>>> {
    // Reading a pipe would take its words from the compiler.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let bytes = fs::read(path)?;
    let bytes = without_bom(bytes.as_slice());
    Ok(match family {
        Family::Rustc => String::from_utf8_lossy(bytes)
            .lines()
            .map(Into::into)
            .collect(),
        _ => split_like_gcc(bytes),
    })
}

/// Unlike in a shell, a backslash escapes within any quotes too, and `#` starts no comment.
fn split_like_gcc(text: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().extend(bytes.next()),
            (_, Some(opening)) if byte == opening => quote = None,
            (b'\'' | b'"', None) => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            (_, None) if byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    words
}

//! Keeps a slip on the command line from overwriting an input.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{bail, ensure};
use dbgkeep_driver::paths::is_same_file;

/// An option that names a file to write, with its value.
pub type Output<'a> = (&'static str, Option<&'a Path>);

#[rustfmt::skip]
const SOURCE_EXTENSIONS: &[&str] = &[
    "c", "cc", "cpp", "cxx", "cppm", "h", "hh", "hpp", "hxx", "inc", "rs", "ll", "mir", "s", "toml", "lock",
];
/// ELF, an archive and bitcode.
const BUILD_PRODUCTS: [&[u8; 4]; 3] = [b"\x7fELF", b"!<ar", b"BC\xc0\xde"];

/// Refuses reports that would replace each other or one of `inputs`.
///
/// A command also reads files that it is not told of, such as headers and separate debug info. So no source file and
/// nothing that a compiler made is replaced by a report.
pub fn reports(
    outputs: &[Output],
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> anyhow::Result<()> {
    let is_file =
        |path: &&Path| *path != Path::new("-") && !fs::metadata(path).is_ok_and(|it| !it.is_file());
    let given = outputs
        .iter()
        .filter_map(|&(option, path)| Some((option, path.filter(is_file)?)));
    let given: Vec<_> = given.collect();
    if let [(first, one), (second, other)] = given[..] {
        let is_same =
            std::path::absolute(one)? == std::path::absolute(other)? || is_same_file(one, other);
        ensure!(!is_same, "{first} and {second} both name {}", one.display());
    }
    let existing: Vec<_> = given
        .into_iter()
        .filter(|(_, path)| path.exists())
        .collect();
    for input in inputs.into_iter().take_while(|_| !existing.is_empty()) {
        if let Some((option, path)) = existing
            .iter()
            .find(|(_, path)| is_same_file(path, input.as_ref()))
        {
            bail!(
                "{option} would overwrite {}, which this command reads\nhelp: name another file",
                path.display()
            );
        }
    }
    if let Some((option, path)) = existing.iter().find(|(_, path)| is_source_or_product(path)) {
        bail!(
            "{option} would overwrite {}, which is a source file or was built from one\nhelp: name another file",
            path.display()
        );
    }
    Ok(())
}

/// `-o` may name the input, to change it in place, but not if that would turn bitcode into text.
pub fn bitcode(input: &Path, was_bitcode: bool, output: &Path) -> anyhow::Result<()> {
    ensure!(
        !(was_bitcode && output != Path::new("-") && is_same_file(input, output)),
        "-o would overwrite the bitcode {} with text\nhelp: name another file, and run llvm-as on it",
        input.display()
    );
    Ok(())
}

/// A binary may take the place of another, but not of a source.
pub fn sources(option: &str, path: &Path) -> anyhow::Result<()> {
    ensure!(
        !(path.is_file() && is_source(path)),
        "{option} would overwrite the source file {}\nhelp: name another file",
        path.display()
    );
    Ok(())
}

fn is_source(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    SOURCE_EXTENSIONS.iter().any(|known| extension == *known)
        || path.ends_with("compile_commands.json")
}

fn is_source_or_product(path: &Path) -> bool {
    let mut start = [0; 4];
    let is_read = File::open(path)
        .and_then(|mut file| file.read_exact(&mut start))
        .is_ok();
    is_source(path) || is_read && BUILD_PRODUCTS.contains(&&start)
}

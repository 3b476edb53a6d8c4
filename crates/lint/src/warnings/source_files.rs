//! What the source files of a module can hold, where they can be read and trusted.

use std::cell::OnceCell;
use std::path::PathBuf;

use dbgkeep_ir::debug::vocabulary as dw;
use dbgkeep_ir::text::without_bom;
use dbgkeep_ir::{Field, Node, NodeKind};
use md5::{Digest, Md5};
use sha1::Sha1;
use sha2::Sha256;

use crate::context::{Context, lossy};

pub(super) struct SourceFile {
    text: Vec<u8>,
    line_ends: Vec<u32>,
    /// Needed only once a location looks wrong, and dearer than the rest.
    trust: OnceCell<Trust>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trust {
    /// It is the text that was compiled, and its lines have their own numbers.
    Exact,
    /// It has no checksum, or `#line` renumbers it: it can hold no line beyond this one.
    UpTo(u64),
    None,
}

impl SourceFile {
    pub fn read(cx: &Context<'_>, file: Node<'_>) -> Option<Self> {
        let text = text_of(cx, file).filter(|text| u32::try_from(text.len()).is_ok())?;
        let ends = memchr::memchr_iter(b'\n', &text).chain([text.len()]);
        Some(Self {
            line_ends: ends.map(|end| end as u32).collect(),
            text,
            trust: OnceCell::new(),
        })
    }

    pub fn line_count(&self) -> u64 {
        self.line_ends.len() as u64 - u64::from(self.text.ends_with(b"\n"))
    }

    /// The bytes in a line, which counts from 1. The end of the file is an empty line.
    #[inline]
    pub fn line_bytes(&self, line: u32) -> Option<u32> {
        let end = *self.line_ends.get(line as usize - 1)?;
        Some(if line == 1 {
            end
        } else {
            end - self.line_ends[line as usize - 2] - 1
        })
    }

    pub fn trust(
        &self,
        cx: &Context<'_>,
        file: Node<'_>,
        module: &OnceCell<ModuleSources>,
    ) -> Trust {
        *self.trust.get_or_init(|| {
            let module = module.get_or_init(|| ModuleSources::new(cx));
            let is_verified = file.text(Field::Source).is_some() || has_checksum(file);
            // Clang gives no checksum to a file that it knows only from a `#line`.
            let is_hearsay = !is_verified && module.has_checksums;
            if is_hearsay || !self.matches_checksum(file) || self.has_lone_carriage_return() {
                return Trust::None;
            }
            match module.last_renumbered_line(file) {
                None if is_verified => Trust::Exact,
                last => Trust::UpTo(last.unwrap_or(0).max(self.line_ends.len() as u64)),
            }
        })
    }

    fn matches_checksum(&self, file: Node<'_>) -> bool {
        let actual = match file.unsigned(Field::ChecksumKind) {
            Some(dw::CSK_MD5) => format!("{:x}", Md5::digest(&self.text)),
            Some(dw::CSK_SHA1) => format!("{:x}", Sha1::digest(&self.text)),
            Some(dw::CSK_SHA256) => format!("{:x}", Sha256::digest(&self.text)),
            _ => return true,
        };
        file.text(Field::Checksum)
            .is_some_and(|sum| sum.eq_ignore_ascii_case(actual.as_bytes()))
    }

    /// Compilers differ on whether that ends a line.
    fn has_lone_carriage_return(&self) -> bool {
        memchr::memchr_iter(b'\r', &self.text).any(|at| self.text.get(at + 1) != Some(&b'\n'))
    }
}

/// The line directives in all of a module's files.
pub(super) struct ModuleSources {
    has_checksums: bool,
    /// For each file that has some: the base names that they apply to, and the last line that they reach.
    renumberings: Vec<(Vec<String>, u64)>,
}

impl ModuleSources {
    fn new(cx: &Context<'_>) -> Self {
        let files = || {
            cx.module
                .metadata
                .ids()
                .map(|id| cx.module.node(id))
                .filter(|node| node.kind() == NodeKind::File)
        };
        Self {
            has_checksums: files().any(has_checksum),
            renumberings: files()
                .filter_map(|file| renumbering(file, &text_of(cx, file)?))
                .collect(),
        }
    }

    fn last_renumbered_line(&self, file: Node<'_>) -> Option<u64> {
        let name = base_name(file.text(Field::Filename)?);
        let applying = self.renumberings.iter().filter(|it| it.0.contains(&name));
        applying.map(|it| it.1).max()
    }
}

fn renumbering(file: Node<'_>, text: &[u8]) -> Option<(Vec<String>, u64)> {
    let mut names = vec![base_name(file.text(Field::Filename)?)];
    let mut last = None;
    for (lines_after, line) in text.rsplit(|&byte| byte == b'\n').enumerate() {
        let Some(arguments) = line_directive(line) else {
            continue;
        };
        let digits = arguments
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        // A macro could stand for any number.
        let first: u64 = lossy(&arguments[..digits]).parse().unwrap_or(u64::MAX);
        last = last.max(Some(first.saturating_add(lines_after as u64)));
        names.extend(arguments.split(|&byte| byte == b'"').nth(1).map(base_name));
    }
    Some((names, last?))
}

/// What follows `#line`, or the `#` of a preprocessor's `# 12 "file"`.
fn line_directive(line: &[u8]) -> Option<&[u8]> {
    let rest = without_bom(line)
        .trim_ascii_start()
        .strip_prefix(b"#")?
        .trim_ascii_start();
    match rest.strip_prefix(b"line") {
        Some(arguments) => Some(arguments.trim_ascii_start()),
        None => rest.first()?.is_ascii_digit().then_some(rest),
    }
}

fn base_name(path: &[u8]) -> String {
    lossy(
        path.rsplit(|byte| b"/\\".contains(byte))
            .next()
            .unwrap_or(path),
    )
}

fn has_checksum(file: Node<'_>) -> bool {
    file.text(Field::Checksum).is_some()
}

fn text_of(cx: &Context<'_>, file: Node<'_>) -> Option<Vec<u8>> {
    if let Some(embedded) = file.text(Field::Source).filter(|text| !text.is_empty()) {
        return Some(embedded.to_vec());
    }
    let part = |field| PathBuf::from(lossy(file.text(field).unwrap_or_default()));
    let path = part(Field::Directory).join(part(Field::Filename));
    cx.read_source?(&path)
}

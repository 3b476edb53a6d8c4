//! Cuts what LLVM prints after its passes into one dump for each.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::machine::MachineDump;

const BANNER: &[u8] = b"*** IR ";

#[derive(Clone, Debug)]
pub(crate) struct Dump {
    /// The class of an optimiser pass, or the short name of one in the back end.
    pub pass: String,
    /// The line that announces it, which has the pass's long name too.
    pub banner: String,
    /// Whether it was printed in front of the pass.
    pub is_before: bool,
    /// The function, if this is machine code.
    pub machine_function: Option<String>,
    bytes: Range<u64>,
}

/// Reads dumps one at a time.
struct DumpReader<R> {
    input: R,
    /// The banner of the next dump.
    line: Vec<u8>,
    offset_bytes: u64,
}

/// The dumps in a file, whose text is read when it is asked for.
pub(crate) struct Dumps {
    path: PathBuf,
    pub all: Vec<Dump>,
}

impl<R: BufRead> DumpReader<R> {
    pub fn new(input: R) -> Self {
        Self {
            input,
            line: Vec::new(),
            offset_bytes: 0,
        }
    }

    /// Leaves the dump's text in `text`.
    pub fn next(&mut self, text: &mut Vec<u8>) -> io::Result<Option<Dump>> {
        loop {
            let banner = String::from_utf8_lossy(&self.line).into_owned();
            let start = self.offset_bytes;
            text.clear();
            while self.read_line()? && !is_banner(&self.line) {
                text.extend_from_slice(&self.line);
            }
            if let Some((pass, is_before)) = pass_name(&banner) {
                let bytes = start..start + text.len() as u64;
                return Ok(Some(Dump {
                    pass,
                    banner,
                    is_before,
                    machine_function: machine_function(text),
                    bytes,
                }));
            }
            if self.line.is_empty() {
                return Ok(None);
            }
        }
    }

    fn read_line(&mut self) -> io::Result<bool> {
        self.line.clear();
        self.offset_bytes += self.input.read_until(b'\n', &mut self.line)? as u64;
        Ok(!self.line.is_empty())
    }
}

impl Dumps {
    pub fn index(path: &Path) -> io::Result<Self> {
        let mut reader = DumpReader::new(BufReader::with_capacity(1 << 16, File::open(path)?));
        let (mut all, mut text) = (Vec::new(), Vec::new());
        while let Some(dump) = reader.next(&mut text)? {
            if !text.trim_ascii().is_empty() {
                all.push(dump);
            }
        }
        Ok(Self {
            path: path.to_owned(),
            all,
        })
    }

    pub fn of_machine_function<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Dump> {
        self.all
            .iter()
            .filter(move |dump| dump.machine_function.as_deref() == Some(name))
    }

    pub fn text(&self, dump: &Dump) -> io::Result<Vec<u8>> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(dump.bytes.start))?;
        let mut text = Vec::new();
        file.take(dump.bytes.end - dump.bytes.start)
            .read_to_end(&mut text)?;
        Ok(without_heading(text))
    }
}

/// A module can follow a banner, or a remark such as `(function: f)`.
pub(super) fn without_heading(mut text: Vec<u8>) -> Vec<u8> {
    let start = memchr::memmem::find(&text[..text.len().min(1 << 16)], b"; ModuleID");
    text.drain(..start.unwrap_or(0));
    text
}

pub(super) fn is_banner(line: &[u8]) -> bool {
    let marked = line.strip_prefix(b"; ").or(line.strip_prefix(b"# "));
    marked.unwrap_or(line).starts_with(BANNER)
}

/// From `*** IR Dump After SROAPass on f ***` or `... After Loop Strength Reduction (loop-reduce) ***`.
/// Also says whether the banner has `Before` instead.
fn pass_name(banner: &str) -> Option<(String, bool)> {
    let (when, rest) = banner.split_once("*** IR Dump ")?.1.split_once(' ')?;
    let rest = rest
        .split_once(" ***")
        .filter(|_| ["Before", "After"].contains(&when))?
        .0;
    let first_word = rest.split([' ', '<']).next()?;
    let is_class = [" on ", "<"]
        .iter()
        .any(|next| rest[first_word.len()..].starts_with(next));
    let short_name = || rest.rsplit_once(" (")?.1.split(')').next();
    let name = match is_class {
        true => first_word,
        false => short_name().unwrap_or(first_word),
    };
    Some((name.to_owned(), when == "Before"))
}

fn machine_function(text: &[u8]) -> Option<String> {
    let heading = text
        .trim_ascii_start()
        .split(|&byte| byte == b'\n')
        .next()?;
    MachineDump::function_name(&String::from_utf8_lossy(heading)).map(str::to_owned)
}

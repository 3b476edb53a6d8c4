//! Reads the files that commands are given, and says where one cannot be read.

use std::fs::File;
use std::io::{self, Read};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use dbgkeep_driver::bitcode;
use dbgkeep_driver::llvm_tools::LlvmTools;
use dbgkeep_ir::Module;
use dbgkeep_ir::text::{self, LineIndex, MAX_INPUT_BYTES};
use dbgkeep_mir::MirFile;
use dbgkeep_passes::BrokenIr;
use memmap2::{Mmap, UncheckedAdvice};

use super::output::Printable;

/// How much of a line is quoted on each side of a fault.
const QUOTED_BYTES: usize = 100;

#[derive(clap::Args, Clone, Default)]
pub struct InputArgs {
    /// Take LLVM's programs, such as llvm-dis for bitcode, from this folder and not from PATH
    #[arg(long, value_name = "DIR")]
    llvm_bin: Option<PathBuf>,
}

impl InputArgs {
    pub fn llvm_tools(&self) -> LlvmTools {
        LlvmTools {
            folder: self.llvm_bin.clone(),
        }
    }
}

/// The text of one input.
pub struct Source {
    name: String,
    text: Text,
    was_bitcode: bool,
}

impl Source {
    /// `-` is standard input. Bitcode is turned into text.
    pub fn open(path: &Path, args: &InputArgs) -> anyhow::Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin {
            "<stdin>".to_owned()
        } else {
            path.display().to_string()
        };
        let text = if is_stdin {
            read_stream(io::stdin())
        } else {
            read_file(path)
        };
        let mut text = text.with_context(|| format!("cannot read {name}"))?;
        ensure!(
            text.len() <= MAX_INPUT_BYTES,
            "{name} is larger than the limit of 4 GiB"
        );
        refuse_other_kinds(path, &text).context(name.clone())?;
        let was_bitcode = bitcode::is_bitcode(&text);
        if was_bitcode {
            text =
                Text::Owned(bitcode::disassemble(&text, &args.llvm_tools()).context(name.clone())?);
        }
        Ok(Self {
            name,
            text,
            was_bitcode,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn bytes(&self) -> &[u8] {
        &self.text
    }

    /// Whether the file is bitcode, so that [`Self::bytes`] is not what it holds.
    pub fn was_bitcode(&self) -> bool {
        self.was_bitcode
    }

    /// MIR is YAML, so its first line that is not a comment opens a document.
    pub fn is_mir(&self) -> bool {
        let mut lines = text::lines(text::without_bom(self.bytes())).map(<[u8]>::trim_ascii);
        let first = lines.find(|line| !line.is_empty() && !line.starts_with(b"#"));
        self.name.ends_with(".mir") || first.is_some_and(|line| line.starts_with(b"---"))
    }

    pub fn read_module(&self) -> anyhow::Result<Module> {
        text::read_releasing(self.bytes(), &|part| self.text.release(part))
            .map_err(|error| self.error_at(Some(error.offset_bytes()), error.message()))
    }

    pub fn read_mir(&self) -> anyhow::Result<MirFile> {
        dbgkeep_mir::read(self.bytes()).map_err(|error| {
            let line = LineIndex::new(self.bytes()).line_range(error.position.line as usize);
            let column = (error.position.column as usize).saturating_sub(1);
            self.error_at(Some(line.end.min(line.start + column)), &error.message)
        })
    }

    /// A module that passes can work on: its phis, terminators and uses fit together.
    pub fn read_sound_module(&self) -> anyhow::Result<Module> {
        let module = self.read_module()?;
        dbgkeep_passes::check_structure(&module).map_err(|broken| self.broken(&broken))?;
        Ok(module)
    }

    pub fn broken(&self, broken: &BrokenIr) -> anyhow::Error {
        self.error_at(broken.offset_bytes(), &broken.to_string())
    }

    pub fn error_at(&self, offset_bytes: Option<usize>, message: &str) -> anyhow::Error {
        anyhow!(self.describe(offset_bytes, message))
    }

    /// `name:line:column: message`, above the line with a mark under that column.
    pub fn describe(&self, offset_bytes: Option<usize>, message: &str) -> String {
        let Some(offset) = offset_bytes.filter(|&offset| offset <= self.text.len()) else {
            return format!("{}: {message}", self.name);
        };
        let (line, column) = LineIndex::new(&self.text[..offset]).position(offset);
        let before = &self.text[offset - (column - 1).min(QUOTED_BYTES)..offset];
        let after = self.text[offset..]
            .iter()
            .take(QUOTED_BYTES)
            .take_while(|byte| !b"\r\n".contains(byte));
        let quote = |bytes: &[u8]| {
            Printable(&String::from_utf8_lossy(bytes).replace('\t', " ")).to_string()
        };
        let (before, after) = (quote(before), quote(&self.text[offset..][..after.count()]));
        let (margin, indent) = (line.to_string().len(), before.chars().count());
        format!(
            "{0}:{line}:{column}: {message}\n {line} | {before}{after}\n {1:margin$} | {1:indent$}^",
            self.name, ""
        )
    }
}

/// A newcomer tries the source or the binary first, and a syntax error would not say what to give.
fn refuse_other_kinds(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    const MAKE_IR: &str = "`clang -g -S -emit-llvm` and `rustc -g --emit llvm-ir` write IR";
    ensure!(
        !bytes.starts_with(b"\x7fELF"),
        "this is a binary, not LLVM IR\nhelp: `dbgkeep coverage` reads binaries; {MAKE_IR}"
    );
    let extension = path.extension().and_then(|extension| extension.to_str());
    ensure!(
        !matches!(
            extension,
            Some("c" | "cc" | "cpp" | "cxx" | "h" | "hpp" | "rs")
        ),
        "this is a source file, not LLVM IR\nhelp: {MAKE_IR}"
    );
    Ok(())
}

enum Text {
    Owned(Vec<u8>),
    Mapped(Mmap),
}

impl Text {
    /// Takes a part of a mapped file out of our memory. It comes back if it is read again.
    #[expect(
        unsafe_code,
        reason = "the text is as large as the module that is read from it"
    )]
    fn release(&self, part: Range<usize>) {
        if let Self::Mapped(map) = self {
            // SAFETY: the mapping is of a file and is never written to, so its bytes stay the same.
            unsafe {
                map.unchecked_advise_range(UncheckedAdvice::DontNeed, part.start, part.len())
            }
            .ok();
        }
    }
}

impl Deref for Text {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Owned(bytes) => bytes,
            Self::Mapped(map) => map,
        }
    }
}

#[expect(
    unsafe_code,
    reason = "copying a large file would be a large share of the time to read it"
)]
fn read_file(path: &Path) -> io::Result<Text> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.len() == 0 {
        return read_stream(file);
    }
    // SAFETY: we never write to an input: outputs replace a file by renaming. As for compilers and
    // linkers, no other process may change the file while it is being read.
    Ok(Text::Mapped(unsafe { Mmap::map(&file) }?))
}

/// One byte past the limit is enough to refuse an endless stream.
fn read_stream(stream: impl Read) -> io::Result<Text> {
    let mut bytes = Vec::new();
    stream
        .take(MAX_INPUT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(Text::Owned(bytes))
}

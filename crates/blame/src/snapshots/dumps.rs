//! Cuts what LLVM prints after its passes into one dump for each.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use dbgkeep_mir::dump::{Banner, MachineDump, is_banner};

/// The dumps in a file, whose text is read when it is asked for.
pub(super) struct Dumps {
    path: PathBuf,
    pub all: Vec<Dump>,
}

pub(super) struct Dump {
    pub banner: Banner,
    /// The function, if this is machine code.
    machine_function: Option<String>,
    bytes: Range<u64>,
}

impl Dumps {
    /// A banner with nothing after it is no dump.
    pub fn index(path: &Path) -> io::Result<Self> {
        let mut input = BufReader::with_capacity(1 << 16, File::open(path)?);
        let (mut all, mut line, mut offset) = (Vec::<Dump>::new(), Vec::new(), 0);
        // The last banner until its text starts, and then whether it announced a dump.
        let (mut announced, mut is_in_dump) = (None, false);
        while input.read_until(b'\n', &mut line)? > 0 {
            offset += line.len() as u64;
            if is_banner(&line) {
                announced = Banner::parse(&String::from_utf8_lossy(&line)).map(|it| (it, offset));
                is_in_dump = false;
            } else if let Some((banner, start)) =
                announced.take_if(|_| !line.trim_ascii().is_empty())
            {
                let heading = String::from_utf8_lossy(&line);
                all.push(Dump {
                    banner,
                    machine_function: MachineDump::function_name(&heading).map(str::to_owned),
                    bytes: start..offset,
                });
                is_in_dump = true;
            } else if let Some(dump) = all.last_mut().filter(|_| is_in_dump) {
                dump.bytes.end = offset;
            }
            line.clear();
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

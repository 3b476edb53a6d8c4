//! The memory of a live or a dead process.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

pub const PAGE_BYTES: u64 = 4096;

pub trait Memory {
    /// Fills all of `into`, or returns false.
    fn read(&self, address: u64, into: &mut [u8]) -> bool;

    /// In order of address.
    fn mappings(&self) -> Vec<Mapping>;

    fn word(&self, address: u64) -> Option<u64> {
        let mut bytes = [0; 8];
        (self.read(address, &mut bytes)).then_some(u64::from_le_bytes(bytes))
    }
}

#[derive(Clone)]
pub struct Mapping {
    pub addresses: Range<u64>,
    /// The file, and the offset in it.
    pub file: Option<(PathBuf, u64)>,
}

pub struct ProcessMemory {
    process: libc::pid_t,
    file: File,
}

/// The entries of the auxiliary vector that say where the kernel loaded things.
#[derive(Clone, Copy, Default)]
pub struct Bases {
    pub entry_point: u64,
    /// 0 for a static executable.
    pub interpreter: u64,
}

impl ProcessMemory {
    pub fn open(process: libc::pid_t) -> io::Result<Self> {
        let path = format!("/proc/{process}/mem");
        let file = File::options().read(true).write(true).open(path)?;
        Ok(Self { process, file })
    }

    /// Code can be written too.
    pub fn write(&self, address: u64, bytes: &[u8]) -> bool {
        self.file.write_all_at(bytes, address).is_ok()
    }

    pub fn bases(&self) -> io::Result<Bases> {
        Ok(Bases::of(&fs::read(format!(
            "/proc/{}/auxv",
            self.process
        ))?))
    }
}

impl Memory for ProcessMemory {
    fn read(&self, address: u64, into: &mut [u8]) -> bool {
        self.file.read_exact_at(into, address).is_ok()
    }

    /// A first thread that has exited has an empty list, so the others are asked too.
    fn mappings(&self) -> Vec<Mapping> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.process));
        let mut lists = (threads.into_iter().flatten().flatten())
            .filter_map(|thread| fs::read(thread.path().join("maps")).ok());
        let list = lists.find(|list| !list.is_empty()).unwrap_or_default();
        (list.split(|&byte| byte == b'\n').filter_map(parse_mapping)).collect()
    }
}

/// `START-END PERMISSIONS OFFSET DEVICE INODE   PATH`
fn parse_mapping(line: &[u8]) -> Option<Mapping> {
    let fields: Vec<_> = line.splitn(6, |&byte| byte == b' ').collect();
    let number = |text: &str| u64::from_str_radix(text, 16).ok();
    let (start, end) = str::from_utf8(fields[0]).ok()?.split_once('-')?;
    let offset = number(str::from_utf8(fields.get(2)?).ok()?)?;
    let path = fields.get(5).map(|path| path.trim_ascii_start());
    Some(Mapping {
        addresses: number(start)?..number(end)?,
        file: (path.filter(|path| path.starts_with(b"/")))
            .map(|path| (OsStr::from_bytes(path).into(), offset)),
    })
}

impl Bases {
    pub fn of(auxiliary_vector: &[u8]) -> Self {
        const AT_BASE: u64 = 7;
        const AT_ENTRY: u64 = 9;
        let pairs = auxiliary_vector.as_chunks::<8>().0.as_chunks::<2>().0;
        let value = |key: u64| {
            let pair = pairs.iter().find(|[it, _]| u64::from_le_bytes(*it) == key);
            pair.map_or(0, |[_, value]| u64::from_le_bytes(*value))
        };
        Self {
            entry_point: value(AT_ENTRY),
            interpreter: value(AT_BASE),
        }
    }
}

//! A core file, with the same view of each thread that a live stop gives.

use std::ffi::OsStr;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian, ReadCache, elf};

use super::address_space::AddressSpace;
use super::error::{CoreError, Error};
use super::memory::{Bases, Mapping, Memory, PAGE_BYTES};
use super::program::{Module, Program};
use super::registers::{Registers, VectorArea};
use super::stop::{ThreadState, Vectors};
use super::tasks::ThreadId;

/// Where `elf_prstatus` has the signal and the registers.
const SIGNAL_OFFSET: usize = 12;
const REGISTERS_OFFSET: usize = 112;

pub struct Core<'p> {
    memory: DumpedMemory,
    space: AddressSpace<'p>,
    threads: Vec<DumpedThread>,
}

struct DumpedMemory {
    file: File,
    /// Addresses that were written out, in order, each with its offset in the file.
    segments: Vec<(Range<u64>, u64)>,
    /// The files that were mapped. Their unchanged pages are not written out.
    mappings: Vec<Mapping>,
}

struct DumpedThread {
    signal: i32,
    registers: Registers,
    vectors: Option<Box<VectorArea>>,
}

/// What the headers and the notes of a core file say.
#[derive(Default)]
struct Headers {
    segments: Vec<(Range<u64>, u64)>,
    mappings: Vec<Mapping>,
    threads: Vec<DumpedThread>,
    bases: Bases,
}

impl<'p> Core<'p> {
    /// Libraries are looked for where the process had them.
    pub fn open(path: &Path, program: &'p Program) -> Result<Self, Error> {
        Self::read(path, program).map_err(|cause| Error::Core {
            path: path.to_owned(),
            cause,
        })
    }

    fn read(path: &Path, program: &'p Program) -> Result<Self, CoreError> {
        let file = File::open(path)?;
        let mut headers = Headers::read(&file).ok_or(CoreError::NotCore)?;
        if headers.threads.is_empty() {
            return Err(CoreError::Damaged);
        }
        headers.segments.sort_by_key(|(range, _)| range.start);
        headers.mappings.sort_by_key(|it| it.addresses.start);
        let mut core = Self {
            memory: DumpedMemory {
                file,
                segments: headers.segments,
                mappings: headers.mappings,
            },
            space: AddressSpace::new(program, headers.bases),
            threads: headers.threads,
        };
        core.check_executable()?;
        core.memory
            .relocate(headers.bases.entry_point, &program.path);
        core.space.refresh(&core.memory);
        Ok(core)
    }

    /// The one that got the fatal signal comes first.
    pub fn threads(&self) -> impl Iterator<Item = ThreadState<'_, 'p>> {
        self.threads.iter().enumerate().map(|(index, thread)| {
            let (id, vectors) = (ThreadId::from_index(index), thread.vectors.as_deref());
            let vectors = Vectors::Saved(vectors);
            ThreadState::new(id, &self.memory, &self.space, thread.registers, vectors)
        })
    }

    /// The signal that ended the program.
    pub fn signal(&self) -> i32 {
        self.threads[0].signal
    }

    pub fn modules(&self) -> impl Iterator<Item = Module<'p>> {
        self.space.modules().map(|loaded| loaded.module)
    }

    /// Kernels and gdb keep the first page of each ELF file, which holds its build ID.
    /// Compares what follows the ELF header, which itself changes with the debug sections.
    fn check_executable(&self) -> Result<(), CoreError> {
        let executable = self.space.executable();
        let (info, mut dumped) = (executable.module.info, [0]);
        let start = info.segments().extent.start;
        let page = start + size_of::<elf::FileHeader64<LittleEndian>>() as u64..start + PAGE_BYTES;
        let differs = |address: u64| {
            let loaded = address.wrapping_add(executable.load_bias);
            self.memory.read_dumped(loaded, &mut dumped) == Some(1)
                && (info.loaded_bytes(&(address..address + 1))).is_some_and(|it| it != dumped)
        };
        match executable.load_bias.is_multiple_of(PAGE_BYTES) && !{ page }.any(differs) {
            true => Ok(()),
            false => Err(CoreError::OtherProgram),
        }
    }
}

impl Headers {
    fn read(file: &File) -> Option<Self> {
        let (data, endian) = (&ReadCache::new(file), LittleEndian);
        let header = elf::FileHeader64::<LittleEndian>::parse(data).ok()?;
        (header.e_type(endian) == elf::ET_CORE && header.e_machine(endian) == elf::EM_X86_64)
            .then_some(())?;
        let mut headers = Self::default();
        for segment in header.program_headers(endian, data).unwrap_or_default() {
            let (start, (offset, size)) = (segment.p_vaddr(endian), segment.file_range(endian));
            if segment.p_type(endian) == elf::PT_LOAD && size > 0 {
                (headers.segments).push((start..start.saturating_add(size), offset));
            }
            let mut notes = segment.notes(endian, data).ok().flatten();
            while let Some(Ok(Some(note))) = notes.as_mut().map(|notes| notes.next()) {
                if note.name() == elf::ELF_NOTE_CORE {
                    headers.add_note(note.n_type(endian), note.desc());
                }
            }
        }
        Some(headers)
    }

    fn add_note(&mut self, kind: elf::NoteType, contents: &[u8]) -> Option<()> {
        match kind {
            elf::NT_PRSTATUS => self.threads.push(DumpedThread {
                registers: Registers::from_bytes(contents.get(REGISTERS_OFFSET..)?)?,
                signal: contents[SIGNAL_OFFSET].into(),
                vectors: None,
            }),
            elf::NT_FPREGSET => {
                self.threads.last_mut()?.vectors = Some(Box::new(*contents.first_chunk()?));
            }
            elf::NT_AUXV => self.bases = Bases::of(contents),
            elf::NT_FILE => self.mappings = mapped_files(contents)?,
            _ => {}
        }
        Some(())
    }
}

/// A count and a page size, then a start, an end and a page number for each, then their names.
fn mapped_files(note: &[u8]) -> Option<Vec<Mapping>> {
    let ([count, page_bytes], rest) = note.as_chunks::<8>().0.split_first_chunk()?;
    let [count, page_bytes] = [*count, *page_bytes].map(u64::from_le_bytes);
    let entries = rest.as_chunks::<3>().0.get(..count.try_into().ok()?)?;
    let names = note[16 + size_of_val(entries)..].split(|&byte| byte == 0);
    let mapping = |(entry, name): (&[[u8; 8]; 3], &[u8])| {
        let [start, end, page] = entry.map(u64::from_le_bytes);
        Mapping {
            addresses: start..end,
            file: Some((
                OsStr::from_bytes(name).into(),
                page.wrapping_mul(page_bytes),
            )),
        }
    };
    Some(entries.iter().zip(names).map(mapping).collect())
}

impl DumpedMemory {
    /// Reads the file that is mapped at an address from another path.
    fn relocate(&mut self, address: u64, path: &Path) {
        let old = self.mapping_at(address).and_then(|it| it.file.clone());
        for (name, _) in self.mappings.iter_mut().filter_map(|it| it.file.as_mut()) {
            if old.as_ref().is_some_and(|(old, _)| old == name) {
                *name = path.to_owned();
            }
        }
    }

    fn mapping_at(&self, address: u64) -> Option<&Mapping> {
        let next = (self.mappings).partition_point(|it| it.addresses.end <= address);
        (self.mappings.get(next)).filter(|it| it.addresses.contains(&address))
    }

    /// Gives the number of bytes, which is 0 if the core file is cut short before them.
    fn read_dumped(&self, address: u64, into: &mut [u8]) -> Option<usize> {
        let next = (self.segments).partition_point(|(range, _)| range.end <= address);
        let (range, offset) = (self.segments.get(next)).filter(|it| it.0.contains(&address))?;
        Some(read_within(&self.file, range, *offset, address, into))
    }

    fn read_mapped(&self, address: u64, into: &mut [u8]) -> Option<usize> {
        let mapping = self.mapping_at(address)?;
        let (path, offset) = mapping.file.as_ref().filter(|(path, _)| path.is_file())?;
        let file = File::open(path).ok()?;
        Some(read_within(
            &file,
            &mapping.addresses,
            *offset,
            address,
            into,
        ))
    }
}

/// Reads from a part of a file that lies at `offset` and was loaded at `addresses`.
fn read_within(
    file: &File,
    addresses: &Range<u64>,
    offset: u64,
    address: u64,
    into: &mut [u8],
) -> usize {
    let size = (addresses.end - address).min(into.len() as u64) as usize;
    let position = offset.wrapping_add(address - addresses.start);
    file.read_at(&mut into[..size], position).unwrap_or(0)
}

impl Memory for DumpedMemory {
    fn read(&self, mut address: u64, mut into: &mut [u8]) -> bool {
        while !into.is_empty() {
            let read = self.read_dumped(address, into);
            let Some(size @ 1..) = read.or_else(|| self.read_mapped(address, into)) else {
                return false;
            };
            (address, into) = (address + size as u64, &mut into[size..]);
        }
        true
    }

    fn mappings(&self) -> Vec<Mapping> {
        self.mappings.clone()
    }
}

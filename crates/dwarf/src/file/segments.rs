//! What the kernel and the dynamic loader see of a linked file.

use std::ops::Range;

use object::read::elf::ProgramHeader;
use object::{Object, ObjectSegment, ObjectSymbol, SymbolKind, elf};

use crate::DebugInfo;

/// Addresses are those of the file.
#[derive(Clone, Debug, Default)]
pub struct Segments {
    /// From the first loaded byte to the last.
    pub extent: Range<u64>,
    /// What the program itself can change.
    pub writable: Vec<Range<u64>>,
    pub dynamic: Option<Range<u64>>,
    pub thread_local: Option<ThreadLocalSegment>,
}

#[derive(Clone, Copy, Debug)]
pub struct ThreadLocalSegment {
    pub address: u64,
    pub size_bytes: u64,
    pub alignment_bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Export<'a> {
    pub name: &'a str,
    pub address: u64,
    pub is_function: bool,
}

impl DebugInfo {
    /// Empty for an object, and for a 32-bit file.
    pub fn segments(&self) -> Segments {
        let mut segments = Segments::default();
        let object::File::Elf64(file) = self.files().binary.object() else {
            return segments;
        };
        let (endian, mut loaded) = (file.endian(), Vec::new());
        for header in file.elf_program_headers() {
            let (address, size_bytes) = (header.p_vaddr(endian), header.p_memsz(endian));
            let addresses = address..address.saturating_add(size_bytes);
            match header.p_type(endian) {
                elf::PT_LOAD => {
                    if header.p_flags(endian).contains(elf::PF_W) {
                        segments.writable.push(addresses.clone());
                    }
                    loaded.push(addresses);
                }
                elf::PT_DYNAMIC => segments.dynamic = Some(addresses),
                elf::PT_TLS if size_bytes > 0 => {
                    segments.thread_local = Some(ThreadLocalSegment {
                        address,
                        size_bytes,
                        alignment_bytes: header.p_align(endian).max(1),
                    });
                }
                _ => {}
            }
        }
        let start = loaded.iter().map(|segment| segment.start).min();
        let end = loaded.iter().map(|segment| segment.end).max();
        segments.extent = start.unwrap_or(0)..end.unwrap_or(0);
        segments
    }

    /// The bytes that are loaded at some addresses of the file.
    pub fn loaded_bytes(&self, addresses: &Range<u64>) -> Option<&[u8]> {
        let size = addresses.end.checked_sub(addresses.start)?;
        let object = self.files().binary.object();
        let mut segments = object.segments();
        segments.find_map(|segment| segment.data_range(addresses.start, size).ok()?)
    }

    /// What the file defines for other files.
    pub fn exports(&self) -> Vec<Export<'_>> {
        let object = self.files().binary.object();
        let defined = (object.dynamic_symbols()).filter(|symbol| symbol.is_definition());
        let exports = defined.filter_map(|symbol| {
            Some(Export {
                name: symbol.name().ok()?,
                address: symbol.address(),
                is_function: symbol.kind() == SymbolKind::Text,
            })
        });
        exports.collect()
    }

    /// The names that it takes from other files.
    pub fn imports(&self) -> Vec<&str> {
        let object = self.files().binary.object();
        let undefined = (object.dynamic_symbols()).filter(|symbol| symbol.is_undefined());
        undefined.filter_map(|symbol| symbol.name().ok()).collect()
    }
}

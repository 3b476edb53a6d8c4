//! Lays the sections out in a file. What a linked file loads stays where it was, to the byte.

use std::io::Write;

use object::{LittleEndian as LE, bytes_of, bytes_of_slice, elf};
use rayon::prelude::*;

use crate::edit::{Elf, Form, Section};

impl Elf {
    pub(super) fn write(self, form: Form) -> Vec<u8> {
        let (is_linked, mut header) = (self.is_linked(), self.header);
        let (mut sections, loaded) = (self.sections, self.loaded);
        let keeps_image = is_linked && form == Form::Whole;
        let mut file = match keeps_image {
            true => loaded.bytes,
            false => vec![0; size_of_val(&header) + size_of_val(&loaded.segments[..])],
        };
        let sections = sections.values_mut();
        let is_compressed =
            |it: &&mut Section| it.header.sh_flags.get(LE).contains(elf::SHF_COMPRESSED);
        (sections.par_iter_mut().filter(is_compressed)).for_each(compress);
        file.reserve(sections.iter().map(|it| it.data.len() + 128).sum());
        for section in &mut sections[1..] {
            let is_in_image = is_linked && section.is_loaded();
            if is_in_image && keeps_image {
                continue;
            }
            let header = &mut section.header;
            if is_in_image && header.sh_type.get(LE) != elf::SHT_NOTE {
                header.sh_type.set(LE, elf::SHT_NOBITS);
            }
            let align = header.sh_addralign.get(LE).clamp(1, 4096);
            file.resize(file.len().next_multiple_of(align as usize), 0);
            header.sh_offset.set(LE, file.len() as u64);
            if header.sh_type.get(LE) != elf::SHT_NOBITS {
                header.sh_size.set(LE, section.data.len() as u64);
                file.append(&mut section.data);
            }
        }
        if is_linked && !keeps_image {
            let mut segments = loaded.segments;
            segments.iter_mut().for_each(|it| empty(it, sections));
            let table = bytes_of_slice(&segments);
            file[size_of_val(&header)..][..table.len()].copy_from_slice(table);
            header.e_phoff.set(LE, size_of_val(&header) as u64);
        }
        file.resize(file.len().next_multiple_of(8), 0);
        header.e_shoff.set(LE, file.len() as u64);
        header.e_shnum.set(LE, sections.len() as u16);
        file[..size_of_val(&header)].copy_from_slice(bytes_of(&header));
        sections
            .iter()
            .for_each(|it| file.extend(bytes_of(&it.header)));
        if let Some(Some(checksum)) = loaded.separate {
            give_checksum(&mut file, checksum);
        }
        file
    }
}

/// In a debug file, only the segments of notes have contents.
fn empty(segment: &mut elf::ProgramHeader64<LE>, sections: &[Section]) {
    let note = sections.iter().map(|it| &it.header).find(|it| {
        (it.sh_type.get(LE), it.sh_addr) == (elf::SHT_NOTE, segment.p_vaddr)
            && segment.p_type.get(LE) == elf::PT_NOTE
    });
    let aligned = segment.p_vaddr.get(LE) % segment.p_align.get(LE).clamp(1, 4096);
    (segment.p_offset).set(LE, note.map_or(aligned, |it| it.sh_offset.get(LE)));
    if note.is_none() {
        segment.p_filesz.set(LE, 0);
    }
}

/// Always with zlib, which every linker reads. Debug sections need no alignment.
fn compress(section: &mut Section) {
    // gdb refuses an empty section that claims to be compressed.
    if section.data.is_empty() {
        return section.header.sh_flags.set(LE, Default::default());
    }
    let header =
        [elf::ELFCOMPRESS_ZLIB.0.into(), section.data.len() as u64, 1].map(u64::to_le_bytes);
    let mut encoder = flate2::write::ZlibEncoder::new(header.concat(), flate2::Compression::new(3));
    let written = encoder
        .write_all(&section.data)
        .and_then(|()| encoder.finish());
    section.data = written.expect("writing to memory does not fail");
}

/// Appends the four bytes that give the file this CRC-32. A stripped binary names its debug file
/// together with that, and a debugger takes no other.
fn give_checksum(file: &mut Vec<u8>, checksum: u32) {
    const POLYNOMIAL: u32 = 0xedb8_8320;
    let step_back = |state: u32, _| match state >> 31 {
        0 => state << 1,
        _ => (state ^ POLYNOMIAL) << 1 | 1,
    };
    let needed = (0..32).fold(!checksum, step_back);
    file.extend((needed ^ !crc32fast::hash(file)).to_le_bytes());
}

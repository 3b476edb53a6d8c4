//! Whether two files are the same program, whatever their debug info.

use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};

use crate::Error;

/// The build id is a hash that takes in the debug sections.
const BUILD_ID: &[u8] = b".note.gnu.build-id";

/// Compares every section that is loaded, with its address and relocations, in two objects or two
/// linked files.
pub fn same_loaded_bytes(left: &[u8], right: &[u8]) -> Result<bool, Error> {
    Ok(loaded(&object::File::parse(left)?)? == loaded(&object::File::parse(right)?)?)
}

/// The size of a file's debug sections.
pub fn debug_bytes(file: &[u8]) -> Result<u64, Error> {
    let is_debug = |it: &object::Section| it.name().is_ok_and(|name| name.starts_with(".debug_"));
    Ok(object::File::parse(file)?
        .sections()
        .filter(is_debug)
        .map(|it| it.size())
        .sum())
}

#[derive(PartialEq)]
struct Loaded<'a> {
    name: &'a [u8],
    address: u64,
    size_bytes: u64,
    data: &'a [u8],
    relocations: Vec<(u64, object::RelocationFlags, i64, Target<'a>)>,
}

/// A symbol's name, its section's name and its value: symbols may be numbered differently.
type Target<'a> = Option<(&'a [u8], &'a [u8], u64)>;

fn loaded<'a>(file: &object::File<'a>) -> Result<Vec<Loaded<'a>>, Error> {
    let target = |target| {
        let RelocationTarget::Symbol(index) = target else {
            return None;
        };
        let symbol = file.symbol_by_index(index).ok()?;
        let section = symbol
            .section_index()
            .and_then(|at| file.section_by_index(at).ok());
        let section = section
            .and_then(|it| it.name_bytes().ok())
            .unwrap_or_default();
        Some((symbol.name_bytes().ok()?, section, symbol.address()))
    };
    let mut found = Vec::new();
    for section in file.sections() {
        let name = section.name_bytes()?;
        let is_loaded = matches!(section.flags(), object::SectionFlags::Elf { sh_flags, .. }
            if sh_flags.contains(object::elf::SHF_ALLOC));
        if is_loaded && name != BUILD_ID {
            found.push(Loaded {
                name,
                address: section.address(),
                size_bytes: section.size(),
                data: section.data()?,
                relocations: (section.relocations())
                    .map(|(offset, it)| (offset, it.flags(), it.addend(), target(it.target())))
                    .collect(),
            });
        }
    }
    Ok(found)
}

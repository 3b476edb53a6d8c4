//! What an object holds besides its DWARF.

use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionKind, SymbolKind};

/// The bytes by which a replay is compared with the stock compile.
/// In an object, what refers to another function or to data is still zero.
pub(crate) fn function_code<'a>(object: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let file = object::File::parse(object).ok()?;
    let symbol = file.symbol_by_name(name)?;
    let section = file.section_by_index(symbol.section_index()?).ok()?;
    section.data_range(symbol.address(), symbol.size()).ok()?
}

/// Each place where code refers to `callee`, as a function and an offset in it.
/// Every function must have a section of its own.
pub(crate) fn references_to(object: &[u8], callee: &str) -> Option<Vec<(String, u64)>> {
    let file = object::File::parse(object).ok()?;
    let callee = file.symbol_by_name(callee)?;
    let is_callee = |target| match target {
        RelocationTarget::Symbol(index) => file.symbol_by_index(index).is_ok_and(|symbol| {
            let is_its_section = symbol.kind() == SymbolKind::Section
                && symbol.section_index() == callee.section_index();
            index == callee.index() || is_its_section
        }),
        _ => false,
    };
    let mut found = Vec::new();
    for function in file
        .symbols()
        .filter(|symbol| symbol.kind() == SymbolKind::Text)
    {
        let section = function
            .section_index()
            .and_then(|index| file.section_by_index(index).ok());
        let code = section
            .iter()
            .filter(|section| section.kind() == SectionKind::Text);
        for (offset, relocation) in code.flat_map(ObjectSection::relocations) {
            if is_callee(relocation.target()) {
                found.push((function.name().ok()?.to_owned(), offset));
            }
        }
    }
    Some(found)
}

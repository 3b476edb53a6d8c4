//! What an object holds besides its DWARF.

use dbgkeep_dwarf::DebugInfo;
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionKind, SymbolKind};

/// The linker can change the opcode in front of an address that it fills in, by so many bytes.
const RELAXED_BYTES: usize = 3;

/// Whether a function has the same code in a replay's object as in the stock object or binary.
pub(crate) fn has_same_code(stock: &DebugInfo, replayed: &[u8], name: &str) -> bool {
    let compare = || {
        let file = object::File::parse(replayed).ok()?;
        let symbol = file.symbol_by_name(name)?;
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        let ours = section.data_range(symbol.address(), symbol.size()).ok()??;
        let mut is_linked = vec![false; ours.len()];
        for offset in (section.relocations()).filter_map(|(at, _)| at.checked_sub(symbol.address()))
        {
            let field = is_linked
                .iter_mut()
                .take(offset as usize + size_of::<u32>());
            field
                .skip((offset as usize).saturating_sub(RELAXED_BYTES))
                .for_each(|it| *it = true);
        }
        let namesakes = stock
            .symbols()
            .iter()
            .filter(|it| without_unit_suffix(&it.name) == name);
        Some(
            namesakes
                .filter_map(|it| stock.code(&it.addresses))
                .any(|theirs| {
                    theirs.len() == ours.len()
                        && (0..ours.len()).all(|at| is_linked[at] || ours[at] == theirs[at])
                }),
        )
    };
    compare().unwrap_or(false)
}

/// ThinLTO gives a local function that another module calls `.llvm.` and a hash.
pub(crate) fn without_unit_suffix(symbol: &str) -> &str {
    symbol.split(".llvm.").next().unwrap_or(symbol)
}

/// The names that a linked file defines for others. Link-time optimisation has not made these internal.
pub(super) fn global_definitions(binary: &[u8]) -> Vec<String> {
    let file = object::File::parse(binary).ok();
    let symbols = file
        .iter()
        .flat_map(|file| file.symbols().chain(file.dynamic_symbols()));
    let global = symbols.filter(|symbol| symbol.is_global() && symbol.is_definition());
    global
        .filter_map(|symbol| Some(symbol.name().ok()?.to_owned()))
        .collect()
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

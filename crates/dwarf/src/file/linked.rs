//! What the linker decided: where each symbol went, and which words the loader fills in.

use object::{Object, ObjectSymbol, ObjectSymbolTable, RelocationTarget, SymbolKind};

use crate::DebugInfo;

#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub name: &'a str,
    /// For a thread-local variable, its offset in the file's block.
    pub address: u64,
    pub size_bytes: u64,
    pub kind: DefinitionKind,
    /// For a local symbol, the source file under which the symbol table lists it.
    pub local_to: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DefinitionKind {
    Function,
    Data,
    ThreadLocal,
}

/// What the loader stores in a word.
#[derive(Clone, Copy)]
pub enum SlotTarget<'a> {
    /// An address of this file.
    Address(u64),
    Symbol(&'a str),
}

impl DebugInfo {
    /// The functions and variables of the symbol table.
    pub fn definitions(&self) -> Vec<Definition<'_>> {
        let (object, mut file) = (self.files().debug().object(), "");
        let definitions = object.symbols().filter_map(|symbol| {
            let name = symbol.name().ok()?;
            let kind = match symbol.kind() {
                SymbolKind::File => {
                    file = name;
                    return None;
                }
                _ if symbol.is_undefined() => return None,
                SymbolKind::Text => DefinitionKind::Function,
                SymbolKind::Data => DefinitionKind::Data,
                SymbolKind::Tls => DefinitionKind::ThreadLocal,
                _ => return None,
            };
            Some(Definition {
                name,
                address: symbol.address(),
                size_bytes: symbol.size(),
                kind,
                local_to: symbol.is_local().then_some(file),
            })
        });
        definitions.collect()
    }

    /// The words that the loader fills with an address, such as those of the global offset table.
    pub fn slots(&self) -> Vec<(u64, SlotTarget<'_>)> {
        use object::elf::{R_X86_64_COPY, R_X86_64_RELATIVE};
        let object = self.files().binary.object();
        let symbols = object.dynamic_symbol_table();
        let relocations = object.dynamic_relocations().into_iter().flatten();
        let slots = relocations.filter_map(|(address, relocation)| {
            let is = |r_type| relocation.flags() == object::RelocationFlags::Elf { r_type };
            let target = match (relocation.target(), relocation.addend()) {
                (_, addend) if is(R_X86_64_RELATIVE) => SlotTarget::Address(addend as u64),
                (RelocationTarget::Symbol(index), 0) if !is(R_X86_64_COPY) => {
                    SlotTarget::Symbol(symbols.as_ref()?.symbol_by_index(index).ok()?.name().ok()?)
                }
                _ => return None,
            };
            Some((address, target))
        });
        slots.collect()
    }
}

//! An object beside its IR: which function is which, and how each is really passed its arguments.

use dbgkeep_dwarf::Error;
use dbgkeep_dwarf::edit::{Address, Elf, EntryId, Function, Unit};
use dbgkeep_ir::{CallingConvention, GlobalId, Module};
use hashbrown::HashMap;

use crate::machine::{Link, Object};
use crate::passing::{Passing, signature};

/// Conventions that keep at least the registers that C's keeps.
const KNOWN_CONVENTIONS: [&[u8]; 6] = [
    b"ccc",
    b"fastcc",
    b"coldcc",
    b"preserve_mostcc",
    b"preserve_allcc",
    b"x86_64_sysvcc",
];

pub struct Program<'a> {
    pub module: &'a Module,
    pub unit: &'a Unit,
    pub object: Object<'a>,
    pub entries: HashMap<Address, EntryId>,
    signatures: HashMap<GlobalId, Vec<Passing>>,
}

impl<'a> Program<'a> {
    pub fn new(elf: &'a Elf, unit: &'a Unit, module: &'a Module) -> Result<Self, Error> {
        let functions = || {
            module
                .globals()
                .filter_map(|(id, global)| Some((id, global.as_function()?)))
        };
        let is_known = |convention| match convention {
            CallingConvention::C => true,
            CallingConvention::Named(name, _) => KNOWN_CONVENTIONS.contains(&module.text(name)),
            _ => false,
        };
        if !functions().all(|(_, function)| is_known(function.convention)) {
            return Err(Error::Unsupported("calling conventions other than C's"));
        }
        let never_return =
            functions().filter(|(_, it)| module.has_attribute(it.attributes.function, "noreturn"));
        let mut program = Self {
            module,
            unit,
            object: Object::new(elf, never_return.map(|(id, _)| module.global_name(id))),
            entries: unit
                .functions
                .iter()
                .map(|it| (it.code.start, it.entry))
                .collect(),
            signatures: HashMap::new(),
        };
        let signature = |function| {
            let id = program.source_of(function)?;
            let attributes = &module.global(id).as_function()?.attributes;
            Some((
                id,
                signature(module, attributes, module.body(id)?, function),
            ))
        };
        program.signatures = unit.functions.iter().filter_map(signature).collect();
        Ok(program)
    }

    /// `None` for a clone that the optimiser made, which has another symbol.
    pub fn source_of(&self, function: &Function) -> Option<GlobalId> {
        let id = self.module.find_global(&function.linkage_name)?;
        (self.link_of(id)? == Link::Defined(function.code.start)).then_some(id)
    }

    /// The function that starts the coroutine which `function` resumes.
    pub fn ramp_of(&self, function: &Function) -> Option<&'a Function> {
        let name = function.linkage_name.strip_suffix(b".resume")?;
        self.unit
            .functions
            .iter()
            .find(|it| it.linkage_name == name)
    }

    /// `None` for a global that was removed, split up or shrunk.
    pub fn link_of(&self, global: GlobalId) -> Option<Link> {
        let (name, definition) = (self.module.global_name(global), self.module.global(global));
        let (symbol, link) = self
            .object
            .symbol(name)
            .or_else(|| self.object.symbol(&[b".L", name].concat()))?;
        let is_resized = definition.as_variable().is_some()
            && symbol.is_local()
            && self
                .module
                .layout_of(definition.value_type)
                .is_none_or(|it| it.alloc_bytes != symbol.size_bytes);
        // A byte that takes only two values may now hold 0 and 1 for them.
        let may_be_flag = symbol.is_local()
            && symbol.size_bytes == 1
            && definition.as_variable().is_some_and(|it| !it.is_constant);
        (definition.thread_local.is_none() && !is_resized && !may_be_flag).then_some(link)
    }

    /// `by_convention` is the register that the calling convention gives the argument.
    pub fn passing(
        &self,
        callee: Option<GlobalId>,
        argument: usize,
        by_convention: Option<u8>,
    ) -> Passing {
        match callee.filter(|&it| self.module.body(it).is_some()) {
            Some(callee) => self.own_passing(callee, argument),
            None => by_convention.map_or(Passing::Unknown, Passing::Register),
        }
    }

    pub fn own_passing(&self, function: GlobalId, argument: usize) -> Passing {
        self.signatures
            .get(&function)
            .and_then(|it| it.get(argument))
            .copied()
            .unwrap_or(Passing::Unknown)
    }
}

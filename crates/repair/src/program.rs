//! An object beside its IR: which function is which, and how each is really passed its arguments.

use dbgkeep_dwarf::Error;
use dbgkeep_dwarf::edit::{Address, Elf, EntryId, Function, Unit};
use dbgkeep_ir::{ArgId, Body, CallingConvention, GlobalId, Id, Module, Op, Value};
use hashbrown::HashMap;

use crate::machine::{Link, Object};
use crate::stock;

/// `rax`, `r10` and `r11` carry no arguments, so a call site can describe a removed one as if it
/// were passed there. gdb and lldb both read that; only gdb reads `DW_OP_GNU_parameter_ref`.
const SPARE_REGISTERS: [u8; 3] = [0, 10, 11];
/// Conventions that keep at least the registers that C's keeps.
const KNOWN_CONVENTIONS: [&[u8]; 6] = [
    b"ccc",
    b"fastcc",
    b"coldcc",
    b"preserve_mostcc",
    b"preserve_allcc",
    b"x86_64_sysvcc",
];

/// The optimiser may change how a function that it can see is called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Register(u8),
    /// It is not passed at all; call sites describe it under this spare register.
    Removed(u8),
    Unknown,
}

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
            Some((id, signature(module, module.body(id)?, function)))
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
        (definition.thread_local.is_none() && !is_resized).then_some(link)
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

/// Reads it off where the compiler says that each parameter is at the first instruction.
fn signature(module: &Module, body: &Body, function: &Function) -> Vec<Passing> {
    let mut spare = SPARE_REGISTERS.into_iter();
    let mut passing = |argument: ArgId| {
        let name = parameter_name(module, body, argument)?;
        let variable = function
            .variables
            .iter()
            .find(|it| it.scope == 0 && it.name == name)?;
        match variable.locations.first() {
            None => spare.next().map(Passing::Removed),
            Some((range, location)) if range.start == function.code.start => {
                stock::plain_register(&location.bytes).map(Passing::Register)
            }
            Some(_) => None,
        }
    };
    body.arguments()
        .map(|argument| passing(argument).unwrap_or(Passing::Unknown))
        .collect()
}

fn parameter_name<'m>(module: &'m Module, body: &Body, argument: ArgId) -> Option<&'m [u8]> {
    let is_argument = |value: Value| {
        let widened = value
            .as_inst()
            .filter(|&it| matches!(body[it].op, Op::Cast(_)));
        widened
            .map_or(value, |it| body.operands(it)[0])
            .as_argument()
            .is_some_and(|it| it.index() == argument.index())
    };
    let entry = body.entry_block()?;
    let store = body
        .insts_in(entry)
        .find(|&it| matches!(body[it].op, Op::Store(_)) && is_argument(body.operands(it)[0]))?;
    let mut records = body
        .items_in(entry)
        .filter_map(|item| Some(&body[item.as_record()?]));
    let declare =
        records.find(|record| record.single_value() == body.operands(store).get(1).copied())?;
    declare
        .expression_in(module)?
        .ops()
        .next()
        .is_none()
        .then(|| module.node(declare.variable).name())?
}

//! What the rules share: the facts about a module and about each function, worked out once.

mod chains;
mod function;
mod lazy;
mod machine;
mod memory;
mod reach;
mod sorts;
mod variables;
pub(crate) mod version;
mod words;

use std::path::Path;
use std::sync::OnceLock;

use dbgkeep_ir::debug::vocabulary::emission_kind::FullDebug;
use dbgkeep_ir::{Field, GlobalId, MdId, Module, Node, NodeKind, Symbol};
use hashbrown::HashMap;

use self::lazy::Lazy;
use self::reach::Reach;
use crate::Finding;
use crate::finding::Report;

pub(crate) use self::chains::Chains;
pub(crate) use self::function::{Described, Function};
pub(crate) use self::machine::Machine;
pub(crate) use self::memory::Address;
pub(crate) use self::sorts::{Sort, Typed};
pub(crate) use self::variables::VariableMemo;
pub use self::words::count;
pub(crate) use self::words::{field_place, lossy};

/// Any number of nodes can share one list, so only so many of its faulty members are reported.
pub(crate) const MOST_PER_LIST: usize = 16;

pub(crate) struct Context<'m> {
    pub module: &'m Module,
    pub read_source: Option<&'m SourceReader>,
    /// These are worked out by the first thread that asks, while the others go on without them.
    pub reach: Lazy<'m, Reach>,
    pub chains: Lazy<'m, Chains>,
    /// For each `DIAssignID` on an instruction, the first and the last function that has one.
    pub assigning_functions: Lazy<'m, HashMap<MdId, [GlobalId; 2]>>,
    /// Whether any `llvm.dbg.*` function is declared.
    pub has_debug_intrinsics: bool,
    emits_types: OnceLock<bool>,
    verifies_records: bool,
    functions: OnceLock<HashMap<MdId, GlobalId>>,
}

impl<'m> Context<'m> {
    pub fn new(module: &'m Module, read_source: Option<&'m SourceReader>) -> Self {
        let verifies_records = !version::drops_records_quietly(module);
        let is_intrinsic = |(id, _)| module.global_name(id).starts_with(b"llvm.dbg.");
        Self {
            module,
            read_source,
            reach: Lazy::new(module, |module| {
                Reach::new(module, !version::drops_records_quietly(module))
            }),
            chains: Lazy::new(module, Chains::new),
            assigning_functions: Lazy::new(module, assigning_functions),
            verifies_records,
            has_debug_intrinsics: verifies_records && module.globals().any(is_intrinsic),
            emits_types: OnceLock::new(),
            functions: OnceLock::new(),
        }
    }

    /// Whether some compile unit asks for types and variables. Otherwise no debugger sees them.
    #[inline]
    pub fn emits_types(&self) -> bool {
        let is_full = |&unit: &MdId| is_full(self.module.node(unit));
        *(self.emits_types).get_or_init(|| self.reach.compile_units.iter().any(is_full))
    }

    #[inline]
    pub fn is(&self, id: MdId, kind: NodeKind) -> bool {
        self.module.metadata.kind(id) == kind
    }

    /// The first definition that has `subprogram` as its `!dbg`.
    pub fn function_of(&self, subprogram: MdId) -> Option<GlobalId> {
        let functions = self.functions.get_or_init(|| {
            let mut functions = HashMap::new();
            for (id, _) in self.module.definitions() {
                if let Some(subprogram) = self.module.subprogram_of(id) {
                    functions.entry(subprogram).or_insert(id);
                }
            }
            functions
        });
        functions.get(&subprogram).copied()
    }

    /// Whether some compile unit is in this `DW_LANG_*`.
    pub fn has_language(&self, language: u64) -> bool {
        let mut units = self.reach.compile_units.iter();
        units.any(|&unit| self.module.node(unit).unsigned(Field::Language) == Some(language))
    }

    /// A variable's type, behind its typedefs and qualifiers.
    #[inline]
    pub fn type_of(&self, variable: Node<'_>) -> Option<Node<'m>> {
        let ty = self
            .chains
            .underlying_type(self.module, variable.field(Field::Type).as_node()?);
        Some(self.module.node(ty?))
    }

    /// A variable's size. Unlike LLVM, this never takes a pointer for as large as its target.
    #[inline]
    pub fn size_bits(&self, variable: Node<'_>) -> Option<u64> {
        let size = self.type_of(variable)?.unsigned(Field::Size);
        size.filter(|&bits| bits != 0)
    }
}

fn assigning_functions(module: &Module) -> HashMap<MdId, [GlobalId; 2]> {
    let mut functions = HashMap::new();
    for (function, body) in module.definitions() {
        for node in body.attached_anywhere(Symbol::ASSIGN_ID) {
            functions.entry(node).or_insert([function; 2])[1] = function;
        }
    }
    functions
}

/// Whether LLVM writes a compile unit's types and variables.
pub(crate) fn is_full(unit: Node<'_>) -> bool {
    unit.unsigned(Field::EmissionKind) == Some(FullDebug)
}

impl Report {
    /// A finding at a node's definition, with the function and the variable that it belongs to.
    pub fn at_node(
        &mut self,
        cx: &Context<'_>,
        node: Node<'_>,
        message: impl Into<String>,
    ) -> &mut Finding {
        let finding = self.add(node.origin(), message);
        if matches!(
            node.kind(),
            NodeKind::LocalVariable | NodeKind::GlobalVariable
        ) {
            finding.variable = node.name().map(lossy);
        }
        let subprogram = cx
            .chains
            .owner(node.id())
            .filter(|&id| cx.is(id, NodeKind::Subprogram));
        finding.function = subprogram.and_then(|id| match cx.function_of(id) {
            Some(function) => Some(cx.global_name(function)),
            None => cx.module.node(id).name().map(lossy),
        });
        finding
    }

    /// A finding at one field of a node.
    pub fn at_field(
        &mut self,
        cx: &Context<'_>,
        node: Node<'_>,
        field: Field,
        message: impl Into<String>,
    ) -> &mut Finding {
        let finding = self.at_node(cx, node, message);
        finding.place = field_place(node, field);
        finding
    }

    /// A finding at a function's or a global variable's first line.
    pub fn at_global(
        &mut self,
        cx: &Context<'_>,
        id: GlobalId,
        message: impl Into<String>,
    ) -> &mut Finding {
        let global = cx.module.global(id);
        let finding = self.add(global.origin, message);
        match global.as_function() {
            Some(_) => finding.function = Some(cx.global_name(id)),
            None => finding.variable = Some(cx.global_name(id)),
        }
        finding
    }
}

pub(crate) type SourceReader = dyn Fn(&Path) -> Option<Vec<u8>> + Send + Sync;

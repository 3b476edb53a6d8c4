//! The module: it owns what its functions share, and the functions.
//!
//! Each table's accessors live with that table's types: `types.rs`, `constant.rs` and so on.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use crate::attribute::AttributeSet;
use crate::global::Presence;
use crate::interner::{Interner, Symbols};
use crate::metadata::Metadata;
use crate::summary::SummaryEntry;
use crate::types::COMMON_TYPES;
use crate::use_list_order::ModuleUseListOrder;
use crate::{
    AttrSetId, Body, CallSite, CallSiteId, Comdat, ConstId, Constant, DataLayout, Global, GlobalId,
    GlobalKind, IdMap, MdId, Name, Origin, StructBody, Symbol, Type, TypeId,
};

/// One LLVM module: its globals and functions, and the types, constants and metadata that they share.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Module {
    /// What the `; ModuleID` comment says.
    pub identifier: Option<Symbol>,
    pub source_filename: Option<Symbol>,
    pub target_triple: Option<Symbol>,
    /// The lines of `module asm`.
    pub assembly: Vec<Symbol>,
    pub comdats: Vec<Comdat>,
    pub dialect: Dialect,
    pub metadata: Metadata,
    pub named_metadata: Vec<NamedMetadata>,
    pub(crate) data_layout: DataLayout,
    pub(crate) symbols: Symbols,
    pub(crate) types: Interner<TypeId, Type>,
    /// In the order of their definitions.
    pub(crate) named_structs: Vec<TypeId>,
    pub(crate) struct_bodies: HashMap<TypeId, Option<StructBody>>,
    pub(crate) constants: Interner<ConstId, Constant>,
    pub(crate) attribute_sets: Interner<AttrSetId, AttributeSet>,
    pub(crate) attribute_groups: BTreeMap<u32, AttrSetId>,
    pub(crate) call_sites: Interner<CallSiteId, CallSite>,
    pub(crate) globals: IdMap<GlobalId, Global>,
    pub(crate) globals_by_name: HashMap<Name, GlobalId>,
    pub(crate) use_list_orders: Vec<ModuleUseListOrder>,
    pub(crate) summary: Vec<SummaryEntry>,
    /// The comment lines that open the file.
    pub(crate) comment: Option<Box<[u8]>>,
}

/// The spellings that differ between LLVM releases. The writer keeps those of the input, so that
/// an LLVM as old as the producer reads the result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dialect {
    /// `i32*` for `ptr`: the default up to LLVM 14.
    pub typed_pointers: bool,
    /// Calls of `llvm.dbg.*` for `#dbg_*` records: the default up to LLVM 18.
    pub debug_intrinsics: bool,
}

/// `!llvm.dbg.cu = !{!0}`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NamedMetadata {
    pub name: Symbol,
    pub nodes: Vec<MdId>,
    pub origin: Origin,
}

impl Default for Module {
    fn default() -> Self {
        Self::new()
    }
}

impl Module {
    /// An empty module, without a target.
    pub fn new() -> Self {
        let mut module = Self {
            identifier: None,
            source_filename: None,
            target_triple: None,
            assembly: Vec::new(),
            comdats: Vec::new(),
            dialect: Dialect::default(),
            metadata: Metadata::default(),
            named_metadata: Vec::new(),
            data_layout: DataLayout::default(),
            symbols: Symbols::default(),
            types: Interner::default(),
            named_structs: Vec::new(),
            struct_bodies: HashMap::new(),
            constants: Interner::default(),
            attribute_sets: Interner::default(),
            attribute_groups: BTreeMap::new(),
            call_sites: Interner::default(),
            globals: IdMap::default(),
            globals_by_name: HashMap::new(),
            use_list_orders: Vec::new(),
            summary: Vec::new(),
            comment: None,
        };
        // These come first, so that their ids are the constants that name them.
        module.add_symbol(b"dbg");
        module.add_symbol(b"DIAssignID");
        module.add_attribute_set([]);
        for ty in COMMON_TYPES {
            module.add_type(ty.clone());
        }
        module
    }

    /// Interns a name or a string; equal ones get one symbol.
    #[inline]
    pub fn add_symbol(&mut self, text: &[u8]) -> Symbol {
        self.symbols.intern(text)
    }

    /// The symbol for `text`, if anything in the module has needed it.
    pub fn find_symbol(&self, text: &[u8]) -> Option<Symbol> {
        self.symbols.find(text)
    }

    /// A symbol's bytes, without quotes or escapes.
    #[inline]
    pub fn text(&self, symbol: Symbol) -> &[u8] {
        self.symbols.text(symbol)
    }

    /// Adds a global, with a suffix on its name if that is taken.
    pub fn add_global(&mut self, mut global: Global) -> GlobalId {
        let wanted = self.name_text(global.name).to_vec();
        global.name = self.unused_name(&wanted, |module, name| {
            module.globals_by_name.contains_key(&name)
        });
        let name = global.name;
        let id = self.globals.push(global);
        self.globals_by_name.insert(name, id);
        id
    }

    /// Takes a global out of the module. Nothing may still refer to it.
    pub fn remove_global(&mut self, id: GlobalId) {
        self.use_list_orders.clear();
        self.globals_by_name.remove(&self.globals[id].name);
        self.globals[id].presence = Presence::Removed;
    }

    /// Makes a function a declaration.
    pub fn remove_body(&mut self, id: GlobalId) {
        if let GlobalKind::Function(function) = &mut self.globals[id].kind {
            (function.body, function.personality) = (None, None);
            self.use_list_orders.clear();
        }
    }

    /// A function, variable, alias or ifunc.
    #[inline]
    pub fn global(&self, id: GlobalId) -> &Global {
        &self.globals[id]
    }

    /// As [`Self::global`], to change it.
    pub fn global_mut(&mut self, id: GlobalId) -> &mut Global {
        &mut self.globals[id]
    }

    /// A global's name without the `@`. It is empty for a numbered one.
    #[inline]
    pub fn global_name(&self, id: GlobalId) -> &[u8] {
        self.name_text(self.globals[id].name)
    }

    /// Looks a global up by its name, without the `@`.
    pub fn find_global(&self, name: &[u8]) -> Option<GlobalId> {
        self.globals_by_name
            .get(&Name::Text(self.find_symbol(name)?))
            .copied()
    }

    /// Every global, in the order of definition.
    pub fn globals(&self) -> impl Iterator<Item = (GlobalId, &Global)> {
        self.globals
            .iter()
            .filter(|(_, global)| global.presence != Presence::Removed)
    }

    /// Every function that has a body.
    pub fn definitions(&self) -> impl Iterator<Item = (GlobalId, &Body)> {
        self.globals()
            .filter_map(|(id, _)| Some((id, self.body(id)?)))
    }

    /// `None` for a declaration, for what is no function, and for a body that is being edited.
    pub fn body(&self, function: GlobalId) -> Option<&Body> {
        self.globals[function].as_function()?.body.as_deref()
    }

    /// Lends out a function's body together with the module, in which the function is a
    /// declaration meanwhile. Gives `None` if there is no body.
    pub fn with_body<T>(
        &mut self,
        function: GlobalId,
        edit: impl FnOnce(&mut Module, &mut Body) -> T,
    ) -> Option<T> {
        let mut body = self.globals[function].as_function_mut()?.body.take()?;
        let result = edit(self, &mut body);
        self.globals[function].as_function_mut()?.body = Some(body);
        Some(result)
    }

    /// A function's `!dbg` attachment.
    pub fn subprogram_of(&self, function: GlobalId) -> Option<MdId> {
        let attachments = &self.globals[function].attachments;
        attachments
            .iter()
            .find(|attached| attached.kind == Symbol::DBG)
            .map(|dbg| dbg.node)
    }

    /// The nodes of `!name`, over all of its definitions.
    pub fn named_nodes<'m>(&'m self, name: &'m str) -> impl Iterator<Item = MdId> + 'm {
        let lists = self.named_metadata.iter();
        lists
            .filter(move |list| self.text(list.name) == name.as_bytes())
            .flat_map(|list| list.nodes.iter().copied())
    }

    /// Appends to `!name`, which is made if need be.
    pub fn add_named_node(&mut self, name: &str, node: MdId) {
        let name = self.add_symbol(name.as_bytes());
        match self
            .named_metadata
            .iter_mut()
            .find(|list| list.name == name)
        {
            Some(list) => list.nodes.push(node),
            None => self.named_metadata.push(NamedMetadata {
                name,
                nodes: vec![node],
                origin: Origin::default(),
            }),
        }
    }

    fn name_text(&self, name: Name) -> &[u8] {
        match name {
            Name::Text(symbol) => self.text(symbol),
            Name::Number(_) => b"",
        }
    }

    /// `wanted`, or else the first of `wanted.1`, `wanted.2`... that is not taken.
    pub(crate) fn unused_name(
        &mut self,
        wanted: &[u8],
        is_taken: impl Fn(&mut Module, Name) -> bool,
    ) -> Name {
        let mut name = Name::Text(self.add_symbol(wanted));
        let mut suffix = 0_u64;
        while self.name_text(name).is_empty() || is_taken(self, name) {
            suffix += 1;
            name = Name::Text(self.add_symbol(&[wanted, format!(".{suffix}").as_bytes()].concat()));
        }
        name
    }
}

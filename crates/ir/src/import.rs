//! Copies functions from one module into another, as link-time optimisation does before it inlines.
//!
//! Only what a function refers to comes with it. The functions that it calls arrive as declarations
//! that keep their linkage, so the result is for analysis, and LLVM need not accept it.

use hashbrown::HashMap;

use crate::renumber::{NewId, Renumber};
use crate::{
    AttrSetId, CallSiteId, ConstId, Field, Global, GlobalId, GlobalKind, MdId, Module, Name,
    NodeKind, Symbol, Type, TypeId,
};

/// What one module has been given from one other.
#[derive(Default)]
pub struct Import {
    symbols: HashMap<Symbol, Symbol>,
    types: HashMap<TypeId, TypeId>,
    globals: HashMap<GlobalId, GlobalId>,
    nodes: HashMap<MdId, MdId>,
    constants: HashMap<ConstId, ConstId>,
    attribute_sets: HashMap<AttrSetId, AttrSetId>,
    call_sites: HashMap<CallSiteId, CallSiteId>,
}

/// Whether a global with local linkage is the same in every module that has one of its name.
pub type IsShared = fn(&[u8]) -> bool;

impl Import {
    /// A local's new name is its old one, this, a dot and a number.
    pub const SUFFIX: &[u8] = b".imported";

    /// Copies a function with its body.
    pub fn define(
        &mut self,
        into: &mut Module,
        from: &Module,
        function: GlobalId,
        is_shared: IsShared,
    ) -> GlobalId {
        if into.data_layout().text().is_none()
            && let Some(layout) = from.data_layout().text()
        {
            (into.set_data_layout(from.text(layout))).expect("the other module accepted it");
            into.dialect = from.dialect;
        }
        let mut copier = Copier {
            import: self,
            into,
            from,
            is_shared,
            pending: Vec::new(),
        };
        let id = copier.new_id(function);
        copier.finish();
        if copier.into.body(id).is_none() {
            copier.fill(id, from.global(function).clone());
            copier.finish();
        }
        id
    }

    /// Each global that has been copied or declared, with its id in the importing module.
    pub fn globals(&self) -> impl Iterator<Item = (GlobalId, GlobalId)> {
        self.globals.iter().map(|(&old, &new)| (old, new))
    }
}

struct Copier<'a> {
    import: &'a mut Import,
    into: &'a mut Module,
    from: &'a Module,
    is_shared: IsShared,
    /// What has its new id and not yet its contents. These can form cycles and long chains.
    pending: Vec<Pending>,
}

enum Pending {
    Struct(TypeId, TypeId),
    Global(GlobalId, GlobalId),
    Node(MdId, MdId),
}

impl Copier<'_> {
    fn finish(&mut self) {
        while let Some(next) = self.pending.pop() {
            match next {
                Pending::Struct(old, new) => {
                    let mut body = self.from.struct_body(old).cloned();
                    self.ids(body.iter_mut().flat_map(|it| &mut it.fields));
                    self.into.struct_bodies.insert(new, body);
                }
                Pending::Global(old, new) => self.fill(new, self.from.global(old).declaration()),
                Pending::Node(old, new) => self.fill_node(old, new),
            }
        }
    }

    fn fill(&mut self, id: GlobalId, mut global: Global) {
        self.global(&mut global);
        global.name = self.into.global(id).name;
        *self.into.global_mut(id) = global;
    }

    fn fill_node(&mut self, old: MdId, new: MdId) {
        let from = &self.from.metadata;
        if let Some(&(mut location)) = from.location(old) {
            self.location(&mut location);
            return self.into.metadata.fill_location(new, location);
        }
        if let Some(expression) = from.expression(old) {
            return self.into.metadata.fill_expression(new, expression.clone());
        }
        // A unit's lists lead to everything else in its module.
        let is_unit = from.kind(old) == NodeKind::CompileUnit;
        let mut entries = from.entries_of(old).to_vec();
        entries
            .retain(|it| !is_unit || it.field == Field::File || it.operand().as_node().is_none());
        for entry in &mut entries {
            if let Some(operand) = self.operand(entry.operand()) {
                *entry = entry.with_operand(operand);
            }
        }
        self.into.metadata.fill_entries(new, entries);
    }

    fn copy_symbol(&mut self, old: Symbol) -> Symbol {
        self.into.add_symbol(self.from.text(old))
    }

    fn copy_type(&mut self, old: TypeId) -> TypeId {
        let mut ty = self.from.ty(old).clone();
        let Type::Named(name) = ty else {
            self.ty(&mut ty);
            return self.into.add_type(ty);
        };
        // Two modules may mean different structs by one name. The suffix spares a search for a free one.
        let suffix = format!(".{}", self.into.named_structs.len());
        let text = match name {
            Name::Text(text) => self.from.text(text),
            Name::Number(_) => b"",
        };
        let new = (self.into).add_named_struct(&[text, suffix.as_bytes()].concat(), None);
        self.pending.push(Pending::Struct(old, new));
        new
    }

    fn copy_global(&mut self, old: GlobalId) -> GlobalId {
        let (name, global) = (self.from.global_name(old), self.from.global(old));
        let is_shared = !global.has_local_linkage() || (self.is_shared)(name);
        if let Some(known) = self.into.find_global(name).filter(|_| is_shared) {
            let is_defined =
                |it: &Global| it.as_variable().is_some_and(|it| it.initializer.is_some());
            if is_defined(global) && !is_defined(self.into.global(known)) {
                self.pending.push(Pending::Global(old, known));
            }
            return known;
        }
        // A local must leave its name free for a global of that name from another module.
        let suffix = format!(".{}", self.into.globals.len());
        let local = [name, Import::SUFFIX, suffix.as_bytes()].concat();
        let name = self.into.add_symbol(if is_shared { name } else { &local });
        let kind = GlobalKind::Variable(Default::default());
        let new = self.into.add_global(Global::new(name, TypeId::VOID, kind));
        self.pending.push(Pending::Global(old, new));
        new
    }

    fn copy_node(&mut self, old: MdId) -> MdId {
        let new = self.into.metadata.add_empty(self.from.metadata.heads[old]);
        self.pending.push(Pending::Node(old, new));
        new
    }

    fn copy_constant(&mut self, old: ConstId) -> ConstId {
        let mut constant = self.from.constant(old).clone();
        self.constant(&mut constant);
        self.into.constants.intern(constant)
    }

    fn copy_attribute_set(&mut self, old: AttrSetId) -> AttrSetId {
        let mut set: Vec<_> = self.from.attributes(old).cloned().collect();
        set.iter_mut().for_each(|it| self.attribute(it));
        self.into.add_attribute_set(set)
    }

    fn copy_call_site(&mut self, old: CallSiteId) -> CallSiteId {
        let mut site = self.from.call_site(old).clone();
        self.call_site(&mut site);
        self.into.add_call_site(site)
    }
}

impl Renumber for Copier<'_> {}

macro_rules! copied_once {
    ($($id:ty => $table:ident by $copy:ident),*) => {$(
        impl NewId<$id> for Copier<'_> {
            fn new_id(&mut self, old: $id) -> $id {
                self.import.$table.get(&old).copied().unwrap_or_else(|| {
                    let new = self.$copy(old);
                    self.import.$table.insert(old, new);
                    new
                })
            }
        }
    )*};
}

copied_once!(
    Symbol => symbols by copy_symbol,
    TypeId => types by copy_type,
    GlobalId => globals by copy_global,
    MdId => nodes by copy_node,
    ConstId => constants by copy_constant,
    AttrSetId => attribute_sets by copy_attribute_set,
    CallSiteId => call_sites by copy_call_site
);

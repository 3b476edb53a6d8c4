//! A binary beside one module of its IR: which symbol stands for which global.
//!
//! The module need not be the one that was compiled. rustc may have cut it into several, and at link
//! time it has been given the functions that were inlined from others.

use std::sync::{Arc, Mutex};

use dbgkeep_dwarf::CompileUnit;
use dbgkeep_dwarf::edit::{EntryId, Function, Symbol, Unit};
use dbgkeep_ir::debug::vocabulary::DW_LANG_Rust;
use dbgkeep_ir::{Field, GlobalId, Linkage as IrLinkage, Module, Preemption, Visibility};
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use crate::binary::Binary;
use crate::machine::{Link, Linkage, Object, is_usual_convention};
use crate::only::only;
use crate::signature::{Passing, signature};
use crate::symbol_name;

type Signature = Arc<[Passing]>;

pub struct Sources<'a> {
    pub binary: &'a Binary<'a>,
    pub module: &'a Module,
    pub(crate) object: Object<'a>,
    /// The optimiser saw the functions that the module only declares.
    pub(crate) is_link_time: bool,
    is_rust: bool,
    by_name: HashMap<&'a [u8], SmallVec<[GlobalId; 1]>>,
    /// The functions with a convention other than C's, and `None` if an indirect call may have one.
    pub(crate) unusual_callees: HashSet<Option<GlobalId>>,
    signatures: Mutex<HashMap<(GlobalId, EntryId), Signature>>,
}

impl<'a> Sources<'a> {
    pub fn new(binary: &'a Binary, module: &'a Module, is_link_time: bool) -> Self {
        let mut by_name = HashMap::<_, SmallVec<_>>::new();
        for (id, _) in module.globals() {
            by_name
                .entry(original_name(module, id))
                .or_default()
                .push(id);
        }
        let is_rust = |(id, _)| {
            let unit = module.node(module.subprogram_of(id)?).child(Field::Unit)?;
            Some(unit.unsigned(Field::Language)? == DW_LANG_Rust)
        };
        Self {
            binary,
            module,
            object: Object::new(&binary.image, linkage(module)),
            is_link_time,
            is_rust: module.definitions().find_map(is_rust).unwrap_or(false),
            by_name,
            unusual_callees: unusual_callees(module),
            signatures: Mutex::default(),
        }
    }

    /// The global that a symbol stands for. `start` is the link to the symbol.
    pub(crate) fn global_of(&self, symbol: &Symbol, start: Link) -> Option<GlobalId> {
        let name = symbol.name.strip_prefix(b".L").unwrap_or(&symbol.name);
        let mut names = symbol_name::originals(name, self.is_link_time);
        let candidates = names.find_map(|it| self.by_name.get(it))?.iter().copied();
        let candidates = candidates.filter(|&it| self.may_be(it, symbol));
        let described = match start {
            Link::Defined(address) if self.is_link_time => self.binary.functions_at(address),
            _ => &[],
        };
        if described.is_empty() {
            return only(candidates);
        }
        // Modules can have local functions of one name, and even from one header.
        let subprogram = |id| self.module.subprogram_of(id).map(|it| self.module.node(it));
        let candidates = candidates.filter(|&id| {
            subprogram(id)
                .is_none_or(|ours| described.iter().any(|it| it.1.declared_line == ours.line()))
        });
        let is_from = |id, unit: &Unit| {
            let file = subprogram(id)?.child(Field::Unit)?.child(Field::File)?;
            let text = |field| String::from_utf8_lossy(file.text(field).unwrap_or_default());
            let ours = CompileUnit::new(&text(Field::Filename), &text(Field::Directory));
            Some(ours.source_path() == unit.origin.source_path())
        };
        only(candidates.clone())
            .or_else(|| only(candidates.filter(|&id| is_from(id, described[0].0) == Some(true))))
    }

    /// Whether a symbol of a global's name holds that global, whole.
    fn may_be(&self, id: GlobalId, symbol: &Symbol) -> bool {
        let (module, global) = (self.module, self.module.global(id));
        // Private names are numbered within a module. Only rustc's `alloc_` hashes the contents.
        let is_numbered = global.linkage == Some(IrLinkage::Private)
            && !module.global_name(id).starts_with(b"alloc_");
        let is_reshaped = global.as_variable().is_some_and(|variable| {
            let size_bytes = module.layout_of(global.value_type).map(|it| it.alloc_bytes);
            // A byte that takes only two values may now hold 0 and 1 for them.
            let may_be_flag = symbol.size_bytes == 1 && !variable.is_constant;
            let was_seen_whole = variable.initializer.is_some() || self.is_link_time;
            was_seen_whole
                && was_local(symbol)
                && (size_bytes != Some(symbol.size_bytes) || may_be_flag)
        });
        let is_other_module = self.is_rust || self.is_link_time;
        global.thread_local.is_none() && !is_reshaped && !(is_numbered && is_other_module)
    }

    /// The symbol of a global that the code at hand does not name. A linked file's locals may be another unit's.
    pub(crate) fn symbol_by_name(&self, id: GlobalId) -> Option<(&'a Symbol, Link)> {
        let (name, object) = (original_name(self.module, id), &self.object);
        let (symbol, link) =
            (object.symbol(name)).or_else(|| object.symbol(&[b".L", name].concat()))?;
        let is_unique = !object.elf.is_linked() || !symbol.is_local() || symbol_name::is_rust(name);
        (is_unique && self.global_of(symbol, link) == Some(id)).then_some((symbol, link))
    }

    /// Whether the module has any global of a symbol's name.
    pub(crate) fn knows(&self, symbol: &Symbol) -> bool {
        self.by_name
            .contains_key(symbol_name::original(&symbol.name))
    }

    pub(crate) fn signature(
        &self,
        id: GlobalId,
        function: &Function,
        is_local: bool,
    ) -> Option<Signature> {
        let known = || {
            self.signatures
                .lock()
                .expect("nothing panics with the lock held")
        };
        if let Some(known) = known().get(&(id, function.entry)) {
            return Some(known.clone());
        }
        let (module, attributes) = (
            self.module,
            &self.module.global(id).as_function()?.attributes,
        );
        let passing: Arc<[_]> =
            signature(module, attributes, module.body(id)?, function, is_local).into();
        known().insert((id, function.entry), passing.clone());
        Some(passing)
    }
}

pub(crate) fn original_name(module: &Module, id: GlobalId) -> &[u8] {
    let name = module.global_name(id);
    // Such a name asks for no mangling.
    symbol_name::original(name.strip_prefix(b"\x01").unwrap_or(name))
}

/// Whether the optimiser may have seen all its uses. A linker makes hidden symbols local too, but later.
pub(crate) fn was_local(symbol: &Symbol) -> bool {
    symbol.is_local() && !symbol.is_hidden || symbol_name::original(&symbol.name) != symbol.name
}

fn unusual_callees(module: &Module) -> HashSet<Option<GlobalId>> {
    let mut found = HashSet::new();
    for (id, global) in module.globals() {
        if (global.as_function()).is_some_and(|it| !is_usual_convention(module, it.convention)) {
            found.insert(Some(id));
        }
        let Some(body) = module.body(id) else {
            continue;
        };
        let calls = body.insts().filter_map(|it| body.call(module, it));
        for call in calls.filter(|it| !is_usual_convention(module, it.site.convention)) {
            // A direct call can be made through a register too.
            found.extend([None, call.function]);
        }
    }
    found
}

fn linkage(module: &Module) -> Linkage<'_> {
    let mut linkage = Linkage::default();
    let mut may_return = HashSet::new();
    for (id, global) in module.globals() {
        let name = original_name(module, id);
        if let Some(function) = global.as_function() {
            let has = |attribute| module.has_attribute(function.attributes.function, attribute);
            match has("noreturn") {
                true => linkage.never_return.insert(name),
                false => may_return.insert(name),
            };
            (linkage.return_twice).extend(has("returns_twice").then_some(name));
            continue;
        }
        // A program that uses a library's variable gets the live copy of it.
        let is_bound_here = global.preemption == Some(Preemption::DsoLocal)
            || global.visibility == Some(Visibility::Hidden);
        let is_strong =
            matches!(global.linkage, None | Some(IrLinkage::External)) && global.comdat.is_none();
        let is_ours = global.has_local_linkage() || is_strong && is_bound_here;
        (linkage.replaceable).extend((!is_ours && global.as_variable().is_some()).then_some(name));
    }
    // Locals of two modules can share a name.
    linkage.never_return.retain(|it| !may_return.contains(it));
    linkage
}

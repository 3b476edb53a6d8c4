//! The program as one function sees it: where each global is, and how each callee is really passed its arguments.
//!
//! A linked file can have several copies of a global, each with a signature of its own. The copy that
//! counts is the one that the function's code names.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Arc;

use dbgkeep_dwarf::edit::{Address, Function, Symbol, Unit};
use dbgkeep_ir::{ConstantKind, GlobalId, Linkage, Module};
use hashbrown::{HashMap, HashSet};

use crate::machine::{Code, Link, Object, Slot};
use crate::only::only;
use crate::signature::Passing;
use crate::sources::{Sources, was_local};

pub struct Program<'a> {
    pub module: &'a Module,
    pub unit: &'a Unit,
    pub object: &'a Object<'a>,
    sources: &'a Sources<'a>,
    /// `None` for a global of which the code names several copies.
    symbols: HashMap<GlobalId, Option<(&'a Symbol, Link)>>,
    /// What the code names in read-only data of a linked file, where private constants have no symbols.
    constants: BTreeSet<Address>,
    signatures: HashMap<GlobalId, Arc<[Passing]>>,
    unusual_callees: HashSet<Link>,
    has_looked_elsewhere: Cell<bool>,
}

impl<'a> Program<'a> {
    pub fn new(sources: &'a Sources<'a>, unit: &'a Unit, function: &Function, code: &Code) -> Self {
        let mut program = Self {
            module: sources.module,
            unit,
            object: &sources.object,
            sources,
            symbols: HashMap::new(),
            constants: BTreeSet::new(),
            signatures: HashMap::new(),
            unusual_callees: HashSet::new(),
            has_looked_elsewhere: Cell::new(function.linkage_name.ends_with(b".resume")),
        };
        let own = [Some(function), program.ramp_of(function)]
            .into_iter()
            .flatten();
        let own = own.map(|it| Link::Defined(it.code.start));
        let instructions = code.instructions.values().iter();
        let named = instructions.flat_map(|it| it.links().chain(it.target()));
        for link in named.chain(own).collect::<HashSet<_>>() {
            program.note(link);
        }
        let signature = |&id: &GlobalId| Some((id, program.find_signature(id)?));
        program.signatures = program.symbols.keys().filter_map(signature).collect();
        program
    }

    fn note(&mut self, link: Link) {
        for (symbol, start) in self.object.symbols_of(link) {
            let Some(id) = self.sources.global_of(symbol, start) else {
                continue;
            };
            let known = self.symbols.entry(id).or_insert(Some((symbol, start)));
            known.take_if(|it| it.1 != start);
            if self.sources.unusual_callees.contains(&Some(id)) {
                self.unusual_callees.insert(start);
            }
        }
        if let Link::Defined(address) = link
            && self.object.elf.is_linked()
            && (self.object.elf.locate(address))
                .is_some_and(|it| !it.0.is_writable() && !it.0.is_code())
        {
            self.constants.insert(address);
        }
    }

    fn find_signature(&self, id: GlobalId) -> Option<Arc<[Passing]>> {
        let Link::Defined(start) = self.link_of(id)? else {
            return None;
        };
        let all = self.sources.binary.functions_at(start).iter();
        let described = all.filter(|it| self.source_of(it.1) == Some(id));
        let (_, function) = described.min_by_key(|it| it.0.id != self.unit.id)?;
        let passing = self.sources.signature(id, function, self.is_local(id))?;
        // The callers of functions that the linker folded would mean different things by one number.
        let is_folded = self.object.symbols_of(Link::Defined(start)).len() > 1;
        let unnumbered = |&it| match it {
            Passing::Removed(_) => Passing::Unknown,
            other => other,
        };
        Some(if is_folded {
            passing.iter().map(unnumbered).collect()
        } else {
            passing
        })
    }

    /// Whether a call may keep other registers than C's do. The callee is `None` if it is not known.
    pub fn may_be_unusual(&self, callee: Option<Link>) -> bool {
        match callee {
            Some(callee) => self.unusual_callees.contains(&callee),
            None => self.sources.unusual_callees.contains(&None),
        }
    }

    /// `None` for a part that the optimiser cut out of a function, which has another symbol.
    pub fn source_of(&self, function: &Function) -> Option<GlobalId> {
        let symbols = self.object.symbols_of(Link::Defined(function.code.start));
        let ids = (symbols
            .into_iter()
            .filter(|it| it.0.address == Some(function.code.start)))
        .filter_map(|(symbol, start)| self.sources.global_of(symbol, start));
        let mut described = ids.filter(|&id| {
            let subprogram = self.module.subprogram_of(id).map(|it| self.module.node(it));
            subprogram.and_then(crate::source::linkage_name) == Some(&function.linkage_name)
        });
        described.next()
    }

    /// The function that starts the coroutine which `function` resumes.
    pub fn ramp_of(&self, function: &Function) -> Option<&'a Function> {
        let name = function.linkage_name.strip_suffix(b".resume")?;
        (self.unit.functions.iter()).find(|it| it.linkage_name == name)
    }

    fn symbol_of(&self, global: GlobalId) -> Option<(&'a Symbol, Link)> {
        self.symbols.get(&global).copied().unwrap_or_else(|| {
            let found = self.sources.symbol_by_name(global)?;
            // Most of these are callees that were inlined. Their addresses would only tie the repair to this link.
            if self.object.elf.is_linked() && matches!(found.1, Link::Defined(_)) {
                self.module.global(global).as_variable()?;
                self.has_looked_elsewhere.set(true);
            }
            Some(found)
        })
    }

    /// Whether anything has been concluded from an address that the function's code does not name.
    pub fn has_looked_elsewhere(&self) -> bool {
        self.has_looked_elsewhere.get()
    }

    /// `None` for a global that was removed, split up or shrunk.
    pub fn link_of(&self, global: GlobalId) -> Option<Link> {
        (self.symbol_of(global).map(|it| it.1)).or_else(|| self.constant_by_contents(global))
    }

    /// Nothing tells a private constant from another with the same bytes, and a linker may merge them.
    fn constant_by_contents(&self, id: GlobalId) -> Option<Link> {
        let global =
            Some(self.module.global(id)).filter(|it| it.linkage == Some(Linkage::Private))?;
        let variable = (global.as_variable())
            .filter(|it| it.is_constant && global.unnamed_address.is_some())?;
        let &ConstantKind::Bytes(text) = self.module.constant_kind(variable.initializer?)? else {
            return None;
        };
        let holds_it = |&&address: &&Address| {
            (self.object.elf.bytes_from(address))
                .is_some_and(|it| it.starts_with(self.module.text(text)))
        };
        only(self.constants.iter().filter(holds_it)).map(|&it| Link::Defined(it))
    }

    /// Whether the optimiser saw all its calls, so that it may have changed its signature.
    pub fn is_local(&self, function: GlobalId) -> bool {
        let symbol = self.symbol_of(function);
        let is_stored =
            matches!(symbol, Some((_, Link::Defined(start))) if self.object.is_stored(start));
        let was_seen = self.sources.is_link_time || self.module.body(function).is_some();
        was_seen && !is_stored && symbol.is_none_or(|it| was_local(it.0))
    }

    /// Whether the optimiser could conclude nothing from its body, so that a call may read any memory.
    pub fn is_opaque(&self, function: GlobalId) -> bool {
        use Linkage::{AvailableExternally, LinkOnce, LinkOnceOdr, Weak, WeakOdr};
        let linkage = self.module.global(function).linkage;
        match self.sources.is_link_time {
            true => matches!(self.link_of(function), Some(Link::Symbolic { .. })),
            false => {
                self.module.body(function).is_none()
                    || matches!(
                        linkage,
                        Some(AvailableExternally | LinkOnce | LinkOnceOdr | Weak | WeakOdr)
                    )
            }
        }
    }

    /// Whether the back end itself may have added a call of it, as it does of `memcpy`.
    pub fn is_helper(&self, callee: Link) -> bool {
        let Some(symbol) = self.object.function(callee) else {
            return false;
        };
        // A static link defines them too.
        let has_name = [&b"__"[..], b"mem", b"bcmp", b"_Unwind_"]
            .iter()
            .any(|it| symbol.name.starts_with(it));
        let is_foreign = match callee {
            Link::Defined(start) => has_name && self.sources.binary.functions_at(start).is_empty(),
            _ => true,
        };
        is_foreign && !self.sources.knows(symbol)
    }

    /// `usual` is the slot that the calling convention gives the argument.
    pub fn passing(
        &self,
        callee: Option<GlobalId>,
        argument: usize,
        usual: Option<Slot>,
    ) -> Passing {
        let was_seen = |&id: &GlobalId| {
            self.module.body(id).is_some()
                || self.sources.is_link_time
                    && !matches!(self.link_of(id), Some(Link::Symbolic { .. }))
        };
        match callee.filter(was_seen) {
            Some(callee) => {
                (self.signature(callee).get(argument).copied()).unwrap_or(Passing::Unknown)
            }
            None => usual.map_or(Passing::Unknown, Passing::In),
        }
    }

    pub fn signature(&self, function: GlobalId) -> &[Passing] {
        self.signatures.get(&function).map_or(&[], |it| it)
    }
}

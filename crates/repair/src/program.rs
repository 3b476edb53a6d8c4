//! An object beside its IR: which function is which, and how each is really passed its arguments.

use dbgkeep_dwarf::edit::{Address, Elf, EntryId, Function, Unit};
use dbgkeep_ir::{Global, GlobalId, Linkage as IrLinkage, Module, Preemption, Visibility};
use hashbrown::{HashMap, HashSet};

use crate::machine::{Link, Linkage, Object, Slot, is_usual_convention};
use crate::signature::{Passing, signature};

pub struct Program<'a> {
    pub module: &'a Module,
    pub unit: &'a Unit,
    pub object: Object<'a>,
    pub entries: HashMap<Address, EntryId>,
    links: HashMap<GlobalId, Link>,
    signatures: HashMap<GlobalId, Vec<Passing>>,
    /// The functions with a convention other than C's, and `None` if an indirect call has one.
    unusual_callees: HashSet<Option<Link>>,
}

impl<'a> Program<'a> {
    pub fn new(elf: &'a Elf, unit: &'a Unit, module: &'a Module) -> Self {
        let object = Object::new(elf, linkage(module));
        let links = module
            .globals()
            .filter_map(|it| Some((it.0, link(module, &object, it.0)?)));
        let mut program = Self {
            module,
            unit,
            entries: (unit.functions.iter())
                .map(|it| (it.code.start, it.entry))
                .collect(),
            links: links.collect(),
            object,
            signatures: HashMap::new(),
            unusual_callees: HashSet::new(),
        };
        let signature = |function| {
            let id = program.source_of(function)?;
            let attributes = &module.global(id).as_function()?.attributes;
            let passing = signature(
                module,
                attributes,
                module.body(id)?,
                function,
                program.is_local(id),
            );
            Some((id, passing))
        };
        program.signatures = unit.functions.iter().filter_map(signature).collect();
        program.unusual_callees = program.find_unusual_callees();
        program
    }

    fn find_unusual_callees(&self) -> HashSet<Option<Link>> {
        let (module, mut found) = (self.module, HashSet::new());
        for (id, global) in module.globals() {
            if global
                .as_function()
                .is_some_and(|it| !is_usual_convention(module, it.convention))
            {
                found.extend(self.link_of(id).map(Some));
            }
            let Some(body) = module.body(id) else {
                continue;
            };
            let calls = body.insts().filter_map(|it| body.call(module, it));
            for call in calls.filter(|it| !is_usual_convention(module, it.site.convention)) {
                // A direct call can be made through a register too.
                found.extend([None, call.function.and_then(|it| self.link_of(it))]);
            }
        }
        found
    }

    /// Whether a call may keep other registers than C's do. The callee is `None` if it is not known.
    pub fn may_be_unusual(&self, callee: Option<Link>) -> bool {
        self.unusual_callees.contains(&callee)
    }

    /// `None` for a clone that the optimiser made, which has another symbol.
    pub fn source_of(&self, function: &Function) -> Option<GlobalId> {
        let id = self.module.find_global(&function.linkage_name)?;
        (self.link_of(id)? == Link::Defined(function.code.start)).then_some(id)
    }

    /// The function that starts the coroutine which `function` resumes.
    pub fn ramp_of(&self, function: &Function) -> Option<&'a Function> {
        let name = function.linkage_name.strip_suffix(b".resume")?;
        (self.unit.functions.iter()).find(|it| it.linkage_name == name)
    }

    /// `None` for a global that was removed, split up or shrunk.
    pub fn link_of(&self, global: GlobalId) -> Option<Link> {
        self.links.get(&global).copied()
    }

    /// Whether only this object can call it, and only directly, so that the optimiser may have changed its signature.
    pub fn is_local(&self, function: GlobalId) -> bool {
        let symbol = self.object.symbol(self.module.global_name(function));
        let is_stored =
            matches!(symbol, Some((_, Link::Defined(start))) if self.object.is_stored(start));
        !is_stored
            && (symbol.is_none_or(|it| it.0.is_local())
                || has_local_linkage(self.module.global(function)))
    }

    /// `usual` is the slot that the calling convention gives the argument.
    pub fn passing(
        &self,
        callee: Option<GlobalId>,
        argument: usize,
        usual: Option<Slot>,
    ) -> Passing {
        match callee.filter(|&it| self.module.body(it).is_some()) {
            Some(callee) => {
                (self.signature(callee).get(argument).copied()).unwrap_or(Passing::Unknown)
            }
            None => usual.map_or(Passing::Unknown, Passing::In),
        }
    }

    pub fn signature(&self, function: GlobalId) -> &[Passing] {
        self.signatures.get(&function).map_or(&[], Vec::as_slice)
    }
}

fn has_local_linkage(global: &Global) -> bool {
    matches!(
        global.linkage,
        Some(IrLinkage::Private | IrLinkage::Internal)
    )
}

fn linkage(module: &Module) -> Linkage<'_> {
    let mut linkage = Linkage::default();
    for (id, global) in module.globals() {
        let name = module.global_name(id);
        if let Some(function) = global.as_function() {
            let has = |attribute| module.has_attribute(function.attributes.function, attribute);
            linkage.never_return.extend(has("noreturn").then_some(name));
            linkage
                .return_twice
                .extend(has("returns_twice").then_some(name));
            continue;
        }
        // A program that uses a library's variable gets the live copy of it.
        let is_bound_here = global.preemption == Some(Preemption::DsoLocal)
            || global.visibility == Some(Visibility::Hidden);
        let is_strong =
            matches!(global.linkage, None | Some(IrLinkage::External)) && global.comdat.is_none();
        let is_ours = has_local_linkage(global) || is_strong && is_bound_here;
        linkage
            .replaceable
            .extend((!is_ours && global.as_variable().is_some()).then_some(name));
    }
    linkage
}

fn link(module: &Module, object: &Object, id: GlobalId) -> Option<Link> {
    let (name, global) = (module.global_name(id), module.global(id));
    let (symbol, link) =
        (object.symbol(name)).or_else(|| object.symbol(&[b".L", name].concat()))?;
    let is_reshaped = global.as_variable().is_some_and(|variable| {
        let size_bytes = module.layout_of(global.value_type).map(|it| it.alloc_bytes);
        // A byte that takes only two values may now hold 0 and 1 for them.
        let may_be_flag = symbol.size_bytes == 1 && !variable.is_constant;
        symbol.is_local() && (size_bytes != Some(symbol.size_bytes) || may_be_flag)
    });
    (global.thread_local.is_none() && !is_reshaped).then_some(link)
}

//! One module of IR, and what is true of it as a whole.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use dbgkeep_ir::{
    Attribute, AttributeArgument, Body, ConstId, ConstantKind, Field, Flags, GlobalId, GlobalKind,
    Linkage, MdId, Module, Op, Symbol, Value,
};
use hashbrown::HashMap;

/// Chains of aliases, of offsets and of calls are followed so far.
const MAX_DEPTH: usize = 16;

pub struct Unit {
    pub module: Arc<Module>,
    /// Tells the units of one binary apart.
    pub number: usize,
    writes: OnceCell<HashMap<GlobalId, Writes>>,
    is_pure: RefCell<HashMap<GlobalId, bool>>,
    described: OnceCell<Vec<(MdId, GlobalId)>>,
    imported: OnceCell<HashMap<String, GlobalId>>,
}

/// What a module may store in one of its globals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writes {
    Nothing,
    /// Only this. The optimiser then keeps a flag that says whether it has.
    One(ConstId),
    /// Only 0 and 1, in a global that starts as 0.
    Flags,
    Anything,
}

impl Unit {
    pub fn new(module: Arc<Module>, number: usize) -> Self {
        Self {
            module,
            number,
            writes: OnceCell::new(),
            is_pure: RefCell::default(),
            described: OnceCell::new(),
            imported: OnceCell::new(),
        }
    }

    pub fn name_of(&self, global: GlobalId) -> &str {
        let name = dbgkeep_repair::original_symbol(self.module.global_name(global));
        // A leading 1 asks LLVM to leave a name as it is.
        str::from_utf8(name.strip_prefix(&[1]).unwrap_or(name)).unwrap_or_default()
    }

    /// The source file, for a global that other files cannot name.
    pub fn private_to(&self, global: GlobalId) -> Option<&str> {
        let linkage = self.module.global(global).linkage;
        let file = self.module.source_filename.map(|it| self.module.text(it));
        let file = file.filter(|_| !self.is_imported(global)).or(Some(b"?"));
        matches!(linkage, Some(Linkage::Private | Linkage::Internal))
            .then(|| str::from_utf8(file.unwrap_or_default()).unwrap_or_default())
    }

    /// Whether it is a local of another module, of which link-time optimisation took in a part.
    pub fn is_imported(&self, global: GlobalId) -> bool {
        memchr::memmem::find(self.module.global_name(global), dbgkeep_ir::Import::SUFFIX).is_some()
    }

    /// The function with a symbol. An imported local has a name of its own here.
    pub fn find(&self, name: &str) -> Option<GlobalId> {
        let imported = self.imported.get_or_init(|| {
            let all = self
                .module
                .globals()
                .map(|it| it.0)
                .filter(|&it| self.is_imported(it));
            all.map(|it| (self.name_of(it).to_owned(), it)).collect()
        });
        let found = self
            .module
            .find_global(name.as_bytes())
            .or_else(|| imported.get(name).copied());
        found.map(|it| self.resolve(it))
    }

    /// What an alias stands for.
    pub fn resolve(&self, global: GlobalId) -> GlobalId {
        let aliasee = |&it: &GlobalId| match self.module.global(it).kind {
            GlobalKind::Alias { aliasee } => self.module.as_global(aliasee),
            _ => None,
        };
        let chain = std::iter::successors(Some(global), aliasee);
        chain.take(MAX_DEPTH).last().unwrap_or(global)
    }

    /// Each `DIGlobalVariable` that is all of a global, with that global.
    pub fn described_globals(&self) -> &[(MdId, GlobalId)] {
        self.described.get_or_init(|| {
            let attached = self.module.globals().flat_map(|(id, global)| {
                let all = global
                    .attachments
                    .iter()
                    .filter(|it| it.kind == Symbol::DBG);
                all.map(move |it| (self.module.node(it.node), id))
            });
            let variables =
                attached.filter_map(|(node, id)| Some((node.child(Field::Var)?.id(), id)));
            variables.collect()
        })
    }

    pub fn is_boolean(&self, global: GlobalId) -> bool {
        let own = self.described_globals().iter().filter(|it| it.1 == global);
        let mut types = own.flat_map(|it| self.module.node(it.0).base_types());
        types.any(|it| {
            it.unsigned(Field::Encoding) == Some(dbgkeep_ir::debug::vocabulary::DW_ATE_boolean)
        })
    }

    pub fn writes_to(&self, global: GlobalId) -> Writes {
        let all = self.writes.get_or_init(|| self.find_writes());
        // A module that was put together from others has only some of their functions.
        match self.module.source_filename.is_none() {
            true => Writes::Anything,
            false => all.get(&global).copied().unwrap_or(Writes::Nothing),
        }
    }

    /// Whether a function changes no memory but its own, so that the optimiser may move or drop its calls.
    pub fn is_pure(&self, function: GlobalId) -> bool {
        self.is_pure_within(function, MAX_DEPTH)
    }

    /// Whether a function is declared to read no memory either.
    pub fn is_constant(&self, function: GlobalId) -> bool {
        self.declared_access(function) == Some(b"none")
    }

    pub fn takes_nothing(&self, function: GlobalId) -> bool {
        let ty = self.module.ty(self.module.global(function).value_type);
        ty.as_function()
            .is_some_and(|it| it.parameters().is_empty())
    }

    /// The one word of a `memory(...)` attribute, if that rules out writes.
    fn declared_access(&self, function: GlobalId) -> Option<&[u8]> {
        let attributes = self
            .module
            .global(function)
            .as_function()?
            .attributes
            .function;
        let Attribute::Arguments(_, arguments) =
            self.module.find_attribute(attributes, "memory")?
        else {
            return None;
        };
        let mut access: &[u8] = b"none";
        for argument in arguments {
            let AttributeArgument::Words { words, .. } = argument else {
                return None;
            };
            match self.module.text(*words.first()?) {
                b"none" => {}
                b"read" => access = b"read",
                _ => return None,
            }
        }
        Some(access)
    }

    fn is_pure_within(&self, function: GlobalId, depth: usize) -> bool {
        if let Some(&known) = self.is_pure.borrow().get(&function) {
            return known;
        }
        let module = &*self.module;
        let Some(body) = module.body(function).filter(|_| depth > 0) else {
            return self.declared_access(function).is_some();
        };
        // A recursive function is pure if the rest of it is.
        self.is_pure.borrow_mut().insert(function, true);
        let is_own = |pointer: Value| {
            (base_of(module, body, pointer).as_inst())
                .is_some_and(|it| matches!(body[it].op, Op::Alloca { .. }))
        };
        let is_pure = body
            .insts()
            .all(|inst| match (body[inst].op, body.call(module, inst)) {
                _ if body[inst].flags.contains(Flags::VOLATILE) => false,
                (Op::Store(_), _) => is_own(body.operands(inst)[1]),
                (Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Fence(_), _) => false,
                (_, Some(call)) if call.name.starts_with(b"llvm.mem") => is_own(call.arguments[0]),
                (_, Some(call)) => {
                    call.name.starts_with(b"llvm.")
                        || (call.function)
                            .is_some_and(|it| self.is_pure_within(self.resolve(it), depth - 1))
                }
                _ => true,
            });
        self.is_pure.borrow_mut().insert(function, is_pure);
        is_pure
    }

    fn find_writes(&self) -> HashMap<GlobalId, Writes> {
        let (module, mut found) = (&*self.module, HashMap::new());
        for (_, body) in module.definitions() {
            for inst in body.insts() {
                let is_copy =
                    (body.call(module, inst)).is_some_and(|it| it.name.starts_with(b"llvm.mem"));
                for (index, &operand) in body.operands(inst).iter().enumerate() {
                    let Some(global) = module.as_global(base_of(module, body, operand)) else {
                        continue;
                    };
                    let write = match (body[inst].op, index) {
                        (Op::Load(_) | Op::GetElementPtr { .. } | Op::ICmp(_), _) => continue,
                        (_, 2) if is_copy => continue,
                        (Op::Store(_), 1) if module.as_global(operand).is_some() => {
                            self.stored(body, global, body.operands(inst)[0])
                        }
                        _ => Writes::Anything,
                    };
                    let is_flag = |it| match it {
                        Writes::One(value) => module.as_unsigned(value) == Some(1),
                        other => other == Writes::Flags,
                    };
                    let known = found.entry(global).or_insert(Writes::Nothing);
                    *known = match (*known, write) {
                        (Writes::Nothing, it) | (it, Writes::Nothing) => it,
                        (old, new) if old == new => old,
                        (old, new) if is_flag(old) && is_flag(new) => Writes::Flags,
                        _ => Writes::Anything,
                    };
                }
            }
        }
        let initializers = module
            .globals()
            .filter_map(|it| it.1.as_variable()?.initializer);
        let mut pending: Vec<_> = initializers.collect();
        while let Some(constant) = pending.pop() {
            match &module.constant(constant).kind {
                ConstantKind::Global(global) => drop(found.insert(*global, Writes::Anything)),
                ConstantKind::Aggregate(members) => pending.extend(members),
                ConstantKind::Expression(expression) => pending.extend(&expression.operands),
                _ => {}
            }
        }
        found
    }

    fn stored(&self, body: &Body, global: GlobalId, value: Value) -> Writes {
        let module = &*self.module;
        let initial = module
            .global(global)
            .as_variable()
            .and_then(|it| it.initializer);
        let is_widened_bit = value.as_inst().is_some_and(|it| {
            let source = body
                .operands(it)
                .first()
                .map(|&it| body.type_of(module, it));
            matches!(body[it].op, Op::Cast(dbgkeep_ir::CastOp::ZExt))
                && source.and_then(|it| module.ty(it).integer_bits()) == Some(1)
        });
        match value {
            Value::Constant(constant) if Some(constant) == initial => Writes::Nothing,
            Value::Constant(constant) => Writes::One(constant),
            _ if is_widened_bit && initial.and_then(|it| module.as_unsigned(it)) == Some(0) => {
                Writes::Flags
            }
            _ => Writes::Anything,
        }
    }
}

/// The pointer that an address is an offset from.
pub fn base_of(module: &Module, body: &Body, pointer: Value) -> Value {
    let base = |&pointer: &Value| match (pointer, module.constant_kind(pointer)) {
        (Value::Inst(inst), _) if matches!(body[inst].op, Op::GetElementPtr { .. }) => {
            Some(body.operands(inst)[0])
        }
        (_, Some(ConstantKind::Expression(it))) => Some((*it.operands.first()?).into()),
        _ => None,
    };
    let chain = std::iter::successors(Some(pointer), base);
    chain.take(MAX_DEPTH).last().unwrap_or(pointer)
}

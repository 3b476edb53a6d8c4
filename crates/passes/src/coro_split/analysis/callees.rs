//! What the functions that a coroutine calls do with pointers.
//!
//! LLVM splits after inlining, and so sees through constructors and accessors. We split before,
//! and read their bodies instead. Of a function without a body, the worst is assumed.

use dbgkeep_ir::edit::Editor;
use dbgkeep_ir::{Attribute, AttributeArgument, Call, Flags, GlobalId, InstId, Module, Op, Value};
use hashbrown::{HashMap, HashSet};

#[derive(Default)]
pub struct Callees(pub(super) HashMap<GlobalId, Summary>);

pub(super) struct Summary {
    pub parameters: Vec<Effect>,
    /// Once it is inlined, only arithmetic and plain accesses are left. So it cannot throw.
    pub is_transparent: bool,
    /// Once it is inlined, it may store to something that it was not handed directly.
    pub writes_elsewhere: bool,
}

/// What a call does with one of its arguments.
#[derive(Clone, Copy, Default)]
pub struct Effect {
    pub reads: bool,
    pub writes: bool,
    pub captures: bool,
    /// The result may be derived from the argument.
    pub returns: bool,
    /// It reads or writes exactly this much.
    pub size_bytes: Option<u64>,
}

impl Callees {
    pub fn effect_on(&self, editor: &Editor<'_>, inst: InstId, argument: usize) -> Effect {
        let unknown = Effect {
            reads: true,
            writes: true,
            captures: true,
            ..Effect::default()
        };
        let module = editor.module();
        let Some(call) = editor.call(inst).filter(|it| argument < it.arguments.len()) else {
            return unknown;
        };
        if let Some(effect) = effect_of_intrinsic(module, &call, argument) {
            return effect;
        }
        let find = |name| parameter_attribute(module, &call, argument, name);
        let size_of = |name| match find(name)? {
            Attribute::Type(_, ty) => Some(module.layout_of(*ty)?.alloc_bytes),
            _ => None,
        };
        if let size_bytes @ Some(_) = size_of("byval") {
            return Effect {
                reads: true,
                size_bytes,
                ..Effect::default()
            };
        }
        let summary = self.summary(module, &call);
        let effect = summary.and_then(|it| it.parameters.get(argument).copied());
        let effect = effect.unwrap_or_else(|| {
            let is_safe = find("nocapture").is_some() || captures_none(module, find("captures"));
            Effect {
                captures: !is_safe,
                writes: find("readonly").is_none(),
                ..unknown
            }
        });
        match size_of("sret") {
            None => effect,
            size_bytes => Effect {
                reads: false,
                writes: true,
                size_bytes,
                ..effect
            },
        }
    }

    /// Whether the optimiser will be free to move and merge `inst`, or what is inlined for it.
    pub fn is_transparent(&self, editor: &Editor<'_>, inst: InstId) -> bool {
        match (editor[inst].op, editor.call(inst)) {
            (_, Some(call)) if call.name.starts_with(b"llvm.") => {
                !call.name.starts_with(b"llvm.coro.") && call.targets.is_empty()
            }
            (_, Some(call)) => {
                (self.summary(editor.module(), &call)).is_some_and(|it| it.is_transparent)
            }
            (Op::Load(access) | Op::Store(access), _) => {
                access.ordering.is_none() && !editor[inst].flags.contains(Flags::VOLATILE)
            }
            (op, _) => !matches!(op, Op::Fence(_) | Op::AtomicRmw { .. } | Op::CmpXchg { .. }),
        }
    }

    /// Whether `inst` is or may become a store that goes neither to a global nor through one of
    /// the `known` pointers.
    pub fn writes_elsewhere(
        &self,
        editor: &Editor<'_>,
        inst: InstId,
        known: &HashSet<Value>,
    ) -> bool {
        let is_foreign = |pointer: Value| !known.contains(&pointer) && !is_global(editor, pointer);
        let Some(call) = editor.call(inst) else {
            return matches!(editor[inst].op, Op::Store(_)) && is_foreign(editor.operands(inst)[1]);
        };
        let summary = self.summary(editor.module(), &call);
        let is_written = |(index, &argument): (usize, &Value)| {
            let is_pointer = editor
                .module()
                .ty(editor.type_of(argument))
                .address_space()
                .is_some();
            is_pointer && is_foreign(argument) && self.effect_on(editor, inst, index).writes
        };
        summary.is_some_and(|it| it.writes_elsewhere)
            || ((summary.is_some() || call.is_intrinsic("llvm.memset") || is_copy(&call))
                && call.arguments.iter().enumerate().any(is_written))
    }

    fn summary(&self, module: &Module, call: &Call<'_>) -> Option<&Summary> {
        let function = call.function?;
        let is_as_declared = module.global(function).value_type == call.site.function_type;
        self.0.get(&function).filter(|_| is_as_declared)
    }
}

fn is_copy(call: &Call<'_>) -> bool {
    call.is_intrinsic("llvm.memcpy") || call.is_intrinsic("llvm.memmove")
}

fn effect_of_intrinsic(module: &Module, call: &Call<'_>, argument: usize) -> Option<Effect> {
    if call.name == b"llvm.coro.id" {
        return Some(Effect::default());
    }
    // The variants whose length is not in bytes have other names in front of the types.
    let is_fill = call.name.starts_with(b"llvm.memset.p");
    (is_fill || is_copy(call)).then(|| Effect {
        reads: argument != 0,
        writes: argument == 0,
        size_bytes: (call.arguments.get(2)).and_then(|&it| module.as_unsigned(it)?.try_into().ok()),
        ..Effect::default()
    })
}

fn parameter_attribute<'m>(
    module: &'m Module,
    call: &Call<'_>,
    argument: usize,
    name: &str,
) -> Option<&'m Attribute> {
    let declared = call.function.and_then(|it| module.global(it).as_function());
    let lists = [
        Some(&call.site.attributes),
        declared.map(|it| &it.attributes),
    ];
    let mut sets = lists
        .into_iter()
        .flatten()
        .map(|list| list.parameter(argument));
    sets.find_map(|set| module.find_attribute(set, name))
}

fn captures_none(module: &Module, attribute: Option<&Attribute>) -> bool {
    matches!(attribute, Some(Attribute::Arguments(_, arguments))
        if matches!(&arguments[..], [AttributeArgument::Words { label: None, words }]
            if words.iter().all(|&word| module.text(word) == b"none")))
}

fn is_global(editor: &Editor<'_>, pointer: Value) -> bool {
    let base = |pointer: &Value| {
        let gep = pointer
            .as_inst()
            .filter(|&it| matches!(editor[it].op, Op::GetElementPtr { .. }));
        Some(editor.operands(gep?)[0])
    };
    // Unreachable code may compute a pointer from itself.
    const MAX_STEPS: usize = 16;
    let mut bases = std::iter::successors(Some(pointer), base).take(MAX_STEPS);
    bases.any(|base| base.as_constant().is_some())
}

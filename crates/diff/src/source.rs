//! Recognises variables, scopes and places across two modules, whose node numbers mean nothing
//! to each other, by what they are in the source.

use std::hash::{BuildHasher, Hash};
use std::rc::Rc;

use dbgkeep_ir::text::show;
use dbgkeep_ir::{Body, Field, GlobalId, InstId, MdId, Module, Node, NodeKind, Record, RecordKind};
use hashbrown::HashMap;

/// Scopes and inlined frames beyond so many are not looked at, which keeps the work linear.
const MOST_LEVELS: usize = 64;

/// A digest that is the same for the same thing in both modules.
pub(crate) type Key = u64;

pub(crate) fn digest(value: impl Hash) -> Key {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// A variable in one inlined copy of its function.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Variable {
    pub key: Key,
    pub node: MdId,
    scope: Key,
}

/// The keys of one module, each worked out once.
pub(crate) struct Source<'m> {
    module: &'m Module,
    variables: HashMap<(MdId, Option<MdId>), Variable>,
    /// For a location, its scopes from the innermost outwards, through the inlined calls.
    scopes: HashMap<MdId, Rc<[Key]>>,
    /// For a location that is inlined at, the key of the calls from there outwards.
    calls: HashMap<Option<MdId>, Key>,
}

impl<'m> Source<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self {
            module,
            variables: HashMap::new(),
            scopes: HashMap::new(),
            calls: HashMap::new(),
        }
    }

    /// The variable that a record is about. A label is none.
    pub fn variable(&mut self, record: &Record) -> Option<Variable> {
        let module = self.module;
        let inlined_at = module.metadata.location(record.location?)?.inlined_at;
        let node = module.node(record.variable);
        let describe = || {
            let scope = scope_keys(node, calls_key(module, inlined_at))
                .first()
                .copied()
                .unwrap_or(0);
            let key = digest((node.name(), node.line(), node.unsigned(Field::Arg), scope));
            Variable {
                key,
                node: node.id(),
                scope,
            }
        };
        let is_variable =
            record.kind != RecordKind::Label && node.kind() == NodeKind::LocalVariable;
        is_variable.then(|| {
            *self
                .variables
                .entry((record.variable, inlined_at))
                .or_insert_with(describe)
        })
    }

    /// Whether a debugger that stops at `location` can name the variable, in some frame.
    pub fn is_in_scope(&mut self, variable: Variable, location: MdId) -> bool {
        self.scopes(location).contains(&variable.scope)
    }

    /// An instruction's place in the source together with what it does. Line 0 is no place.
    pub fn site(&mut self, body: &Body, inst: InstId) -> Option<Key> {
        let location = body[inst].location?;
        let column = self.module.node(location).column();
        Some(digest((
            self.line(location)?,
            column,
            operation(self.module, body, inst),
        )))
    }

    /// A line in one inlined copy of its function.
    pub fn line(&mut self, location: MdId) -> Option<Key> {
        let at = self
            .module
            .metadata
            .location(location)
            .filter(|at| at.line != 0)?;
        Some(digest((at.line, self.scopes(location).first())))
    }

    fn scopes(&mut self, location: MdId) -> &[Key] {
        let module = self.module;
        self.scopes.entry(location).or_insert_with(|| {
            let frames = module.node(location).inlined_frames().take(MOST_LEVELS);
            let caller = |frame: Node<'_>| frame.as_location().and_then(|at| at.inlined_at);
            let mut calls =
                |call| *(self.calls.entry(call)).or_insert_with(|| calls_key(module, call));
            frames
                .flat_map(|frame| scope_keys(frame, calls(caller(frame))))
                .take(8 * MOST_LEVELS)
                .collect()
        })
    }
}

/// The scopes around a variable or a location, innermost first. A block-file is no scope of its own.
fn scope_keys(inner: Node<'_>, calls: Key) -> Vec<Key> {
    let is_real = |scope: &Node<'_>| scope.kind() != NodeKind::LexicalBlockFile;
    let scopes: Vec<Node<'_>> = inner
        .local_scopes()
        .take(MOST_LEVELS)
        .filter(is_real)
        .collect();
    let mut keys: Vec<Key> = (scopes.iter().rev())
        .scan(calls, |outer, scope| {
            *outer = digest((
                *outer,
                scope.name(),
                scope.text(Field::LinkageName),
                scope.line(),
                scope.column(),
            ));
            Some(*outer)
        })
        .collect();
    keys.reverse();
    keys
}

fn calls_key(module: &Module, inlined_at: Option<MdId>) -> Key {
    let calls = inlined_at
        .into_iter()
        .flat_map(|call| module.node(call).inlined_frames().take(MOST_LEVELS));
    calls.fold(0, |inner, call| {
        let function = call.local_scopes().take(MOST_LEVELS).last();
        digest((
            inner,
            call.line(),
            call.column(),
            function.and_then(Node::name),
        ))
    })
}

/// The opcode, and for a call its callee.
pub(crate) fn operation(module: &Module, body: &Body, inst: InstId) -> Key {
    body.call(module, inst)
        .map_or_else(|| digest(body[inst].op.keyword()), |call| digest(call.name))
}

pub(crate) fn function_name(module: &Module, function: GlobalId) -> String {
    match module.global_name(function) {
        b"" => show::global(module, function),
        name => text(name),
    }
}

pub(crate) fn variable_name(module: &Module, variable: MdId) -> String {
    module
        .node(variable)
        .name()
        .map_or_else(|| show::reference(module, variable), text)
}

pub(crate) fn file_name(node: Node<'_>) -> Option<String> {
    node.file()?.text(Field::Filename).map(text)
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

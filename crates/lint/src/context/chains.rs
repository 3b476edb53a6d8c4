//! Where each chain of scopes, inlined calls or typedefs ends.
//!
//! Chains can be very long or form rings, so each link is followed once for the whole module.

use dbgkeep_ir::debug::source::{DebugType, TypeKind};
use dbgkeep_ir::{Field, IdMap, MdId, Module, Node, NodeKind};

pub(crate) struct Chains {
    ends: IdMap<MdId, Option<MdId>>,
    /// One member of each ring.
    pub rings: Vec<MdId>,
}

enum Step {
    To(MdId),
    End(Option<MdId>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    New,
    OnPath,
    Done,
}

impl Chains {
    pub fn new(module: &Module) -> Self {
        let count = module.metadata.ids().len();
        let (mut ends, mut states) = (IdMap::filled(count, None), IdMap::filled(count, State::New));
        let (mut path, mut rings) = (Vec::new(), Vec::new());
        for mut id in module.metadata.ids() {
            let end = loop {
                match states[id] {
                    State::Done => break ends[id],
                    State::OnPath => {
                        rings.push(id);
                        break None;
                    }
                    State::New => states[id] = State::OnPath,
                }
                path.push(id);
                match step(module, module.node(id)) {
                    Step::To(next) => id = next,
                    Step::End(end) => break end,
                }
            };
            while let Some(id) = path.pop() {
                (ends[id], states[id]) = (end, State::Done);
            }
        }
        Self { ends, rings }
    }

    /// The subprogram that a local scope, a local variable or a label lies in. For a location it
    /// is that of the outermost frame: the function whose code it is.
    #[inline]
    pub fn owner(&self, id: MdId) -> Option<MdId> {
        self.ends[id]
    }

    /// A type without its typedefs and qualifiers.
    #[inline]
    pub fn underlying_type(&self, module: &Module, ty: MdId) -> Option<MdId> {
        self.ends[ty].filter(|_| module.metadata.kind(ty).is_type())
    }
}

#[inline]
fn step(module: &Module, node: Node<'_>) -> Step {
    let to = |next: Option<MdId>, is_fit: fn(NodeKind) -> bool| match next {
        Some(next) if is_fit(module.metadata.kind(next)) => Step::To(next),
        _ => Step::End(None),
    };
    if let Some(location) = node.as_location() {
        return match location.inlined_at {
            Some(call) => to(Some(call), |kind| kind == NodeKind::Location),
            None => to(Some(location.scope), NodeKind::is_local_scope),
        };
    }
    match node.kind() {
        NodeKind::LexicalBlock
        | NodeKind::LexicalBlockFile
        | NodeKind::LocalVariable
        | NodeKind::Label => to(node.field(Field::Scope).as_node(), NodeKind::is_local_scope),
        NodeKind::DerivedType if is_alias(node) => {
            to(node.field(Field::BaseType).as_node(), NodeKind::is_type)
        }
        kind if kind == NodeKind::Subprogram || kind.is_type() => Step::End(Some(node.id())),
        _ => Step::End(None),
    }
}

fn is_alias(ty: Node<'_>) -> bool {
    DebugType::new(ty).is_some_and(|ty| matches!(ty.kind(), TypeKind::Alias(_)))
        && ty.unsigned(Field::Size).unwrap_or(0) == 0
}

//! Variables, and where a module lists them.

use hashbrown::HashSet;

use super::types::DebugType;
use crate::debug::vocabulary::DIFlagArtificial;
use crate::{Field, GlobalId, MdId, Module, Node, NodeKind, Symbol};

/// A local variable, a parameter or a global variable of the source language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugVariable<'m>(Node<'m>);

impl<'m> DebugVariable<'m> {
    /// `None` unless the node is a `DILocalVariable` or a `DIGlobalVariable`.
    #[inline]
    pub fn new(node: Node<'m>) -> Option<Self> {
        use NodeKind::{GlobalVariable, LocalVariable};
        matches!(node.kind(), LocalVariable | GlobalVariable).then_some(Self(node))
    }

    /// The metadata node, for its id, line, file and scopes.
    #[inline]
    pub fn node(self) -> Node<'m> {
        self.0
    }

    /// As in the source. An unnamed parameter has none.
    pub fn name(self) -> Option<&'m [u8]> {
        self.0.name().filter(|name| !name.is_empty())
    }

    /// The type as declared, with its typedefs and qualifiers.
    #[inline]
    pub fn ty(self) -> Option<DebugType<'m>> {
        DebugType::in_field(self.0, Field::Type)
    }

    /// Which parameter it is, counted from 1. `None` for any other variable.
    pub fn parameter_number(self) -> Option<u64> {
        self.0.unsigned(Field::Arg).filter(|&number| number != 0)
    }

    /// Whether the compiler made it, as it does `this`.
    pub fn is_artificial(self) -> bool {
        self.0.has_flag(DIFlagArtificial)
    }
}

impl Module {
    /// The variables that a function's subprogram retains or its records name, each once.
    /// Those of inlined functions are among them; [`Node::subprogram`] tells them apart.
    pub fn local_variables(&self, function: GlobalId) -> impl Iterator<Item = DebugVariable<'_>> {
        let subprogram = self.subprogram_of(function).map(|id| self.node(id));
        let retained = (subprogram.into_iter()).flat_map(|it| it.children(Field::RetainedNodes));
        let recorded = (self.body(function).into_iter())
            .flat_map(|body| body.records().map(|id| self.node(body[id].variable)));
        each_once(retained.chain(recorded))
    }

    /// The global variables that the compile units list, each once. Static locals are among them.
    pub fn global_variables(&self) -> impl Iterator<Item = DebugVariable<'_>> {
        let units = self.named_nodes("llvm.dbg.cu").map(|id| self.node(id));
        let listed = units.flat_map(|unit| unit.children(Field::Globals));
        each_once(listed.filter_map(|pair| pair.child(Field::Var)))
    }

    /// The variables that are stored in a global, each with its `DIExpression`.
    pub fn variables_in(
        &self,
        global: GlobalId,
    ) -> impl Iterator<Item = (DebugVariable<'_>, Option<MdId>)> {
        let attachments = self.global(global).attachments.iter();
        let pairs = attachments.filter(|attached| attached.kind == Symbol::DBG);
        pairs.filter_map(|attached| {
            let pair = self.node(attached.node);
            let variable = DebugVariable::new(pair.child(Field::Var)?)?;
            Some((variable, pair.field(Field::Expr).as_node()))
        })
    }
}

fn each_once<'m>(nodes: impl Iterator<Item = Node<'m>>) -> impl Iterator<Item = DebugVariable<'m>> {
    let mut seen = HashSet::new();
    (nodes.filter(move |node| seen.insert(node.id()))).filter_map(DebugVariable::new)
}

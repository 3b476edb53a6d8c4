//! What a clone has in the place of each value and each metadata node of its original.

use hashbrown::HashMap;

use crate::{MdId, Metadata, NodeKind, Uniquing, Value};

/// Maps originals to their copies. What it does not know stands for itself.
///
/// Fill it before cloning to put something else in a copy's place, and read it afterwards.
#[derive(Clone, Debug, Default)]
pub struct Remap {
    values: HashMap<Value, Value>,
    nodes: HashMap<MdId, MdId>,
}

impl Remap {
    /// A map that changes nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes the copies use `copy` where the originals use `original`.
    pub fn set_value(&mut self, original: impl Into<Value>, copy: impl Into<Value>) {
        self.values.insert(original.into(), copy.into());
    }

    /// Replaces a node, such as a scope. The locations, variables and scopes below it are then
    /// copied as cloning meets them.
    pub fn set_node(&mut self, original: MdId, copy: MdId) {
        self.nodes.insert(original, copy);
    }

    /// What stands for `original` in the copies: itself, unless it was copied or set.
    pub fn value(&self, original: impl Into<Value>) -> Value {
        let original = original.into();
        self.values.get(&original).copied().unwrap_or(original)
    }

    /// The node that stands for `original` in the clone, which is made if need be.
    ///
    /// A node is copied if it is local to a function and leads to a node that is replaced. A
    /// `DIAssignID` is always copied, so that a copied store is a new assignment. Types, units and
    /// the scopes of inlined functions are shared.
    pub fn node(&mut self, metadata: &mut Metadata, original: MdId) -> MdId {
        if let Some(&known) = self.nodes.get(&original) {
            return known;
        }
        let mut stack = vec![(original, false)];
        while let Some((node, is_ready)) = stack.pop() {
            if is_ready {
                let copy = self.copy(metadata, node);
                self.nodes.insert(node, copy);
            } else if self.nodes.try_insert(node, node).is_ok() && is_local(metadata.kind(node)) {
                stack.push((node, true));
                stack.extend(metadata.references(node).map(|child| (child, false)));
            }
        }
        self.nodes[&original]
    }

    fn copy(&self, metadata: &mut Metadata, node: MdId) -> MdId {
        let is_changed = |child| self.nodes[&child] != child;
        if metadata.kind(node) != NodeKind::AssignId && !metadata.references(node).any(is_changed) {
            return node;
        }
        // The metadata of a loop names itself first.
        let names_itself = metadata.references(node).any(|child| child == node);
        let uniquing = if names_itself || metadata.heads[node].is_distinct {
            Uniquing::Distinct
        } else {
            Uniquing::Uniqued
        };
        let copy = metadata.copy_with(node, uniquing, |child| self.nodes[&child]);
        if names_itself {
            metadata.map_references(copy, |child| if child == node { copy } else { child });
        }
        copy
    }
}

fn is_local(kind: NodeKind) -> bool {
    use NodeKind::*;
    matches!(
        kind,
        Tuple
            | Location
            | AssignId
            | LexicalBlock
            | LexicalBlockFile
            | LocalVariable
            | Label
            | ImportedEntity
    )
}

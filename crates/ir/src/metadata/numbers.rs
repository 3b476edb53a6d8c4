//! From the `N` of `!N` to the node.

use hashbrown::HashMap;

use crate::MdId;

/// The table's size follows the count of nodes, never a number in the input.
#[derive(Clone, Debug, Default)]
pub(crate) struct Numbers {
    dense: Vec<Option<MdId>>,
    sparse: HashMap<u32, MdId>,
}

impl Numbers {
    /// Makes room for the numbers below `count`. It must come before any insertion.
    pub fn reserve(&mut self, count: usize) {
        self.dense = vec![None; count];
    }

    /// Gives false if the number is taken.
    #[inline]
    pub fn insert(&mut self, number: u32, node: MdId) -> bool {
        match self.dense.get_mut(number as usize) {
            Some(slot) => slot.replace(node).is_none(),
            None => self.sparse.insert(number, node).is_none(),
        }
    }

    #[inline]
    pub fn get(&self, number: u32) -> Option<MdId> {
        self.dense
            .get(number as usize)
            .copied()
            .unwrap_or_else(|| self.sparse.get(&number).copied())
    }
}

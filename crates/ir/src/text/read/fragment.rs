//! A piece of a file that was read on its own.
//!
//! In a piece, a `GlobalId` is a place in its list of names used, and an `MdId` is either one of its
//! own nodes or stands for a number. `remap.rs` turns them, and its interned ids, into the module's.

use hashbrown::HashMap;

use crate::{GlobalId, Id, IdMap, MdId, Module, Name, Symbol, TypeId};

/// An `MdId` from here on stands for `!N`, with `N` added to it.
const FIRST_NUMBERED: usize = 1 << 31;
/// From here on it stands for an entry of `large_numbers`.
const FIRST_LARGE: usize = 3 << 30;

pub(super) struct Fragment {
    pub module: Module,
    pub unresolved: Unresolved,
}

/// What a piece uses and may not define, each with the offset of its first use.
#[derive(Clone, Default)]
pub(super) struct Unresolved {
    pub globals: IdMap<GlobalId, (Name, usize)>,
    global_ids: HashMap<Name, GlobalId>,
    large_numbers: Vec<u32>,
    pub types: Vec<(TypeId, usize)>,
    pub comdats: Vec<(Symbol, usize)>,
    pub labels: Vec<(GlobalId, Name, usize)>,
    pub first_record: Option<usize>,
    pub first_intrinsic: Option<usize>,
}

impl Unresolved {
    #[inline]
    pub fn global(&mut self, name: Name, offset: usize) -> GlobalId {
        *self
            .global_ids
            .entry(name)
            .or_insert_with(|| self.globals.push((name, offset)))
    }

    #[inline]
    pub fn node(&mut self, number: u32) -> MdId {
        if (number as usize) < FIRST_LARGE - FIRST_NUMBERED {
            return MdId::at(FIRST_NUMBERED + number as usize);
        }
        self.large_numbers.push(number);
        MdId::at(FIRST_LARGE + self.large_numbers.len() - 1)
    }

    /// The number that `node` stands for, unless it is one of the piece's own nodes.
    #[inline]
    pub fn number_of(&self, node: MdId) -> Option<u32> {
        match node.index() {
            ..FIRST_NUMBERED => None,
            index @ FIRST_NUMBERED..FIRST_LARGE => Some((index - FIRST_NUMBERED) as u32),
            index => Some(self.large_numbers[index - FIRST_LARGE]),
        }
    }
}

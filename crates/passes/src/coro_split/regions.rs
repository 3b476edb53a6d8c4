//! Which blocks run before the frame exists, and which after.

use dbgkeep_ir::cfg::{Cfg, Dominators};
use dbgkeep_ir::edit::Editor;
use dbgkeep_ir::{BlockId, IdMap};

use super::analysis::closure;
use super::prepare::Coroutine;

/// Where the frame exists.
pub(super) struct Regions {
    is_started: IdMap<BlockId, bool>,
    is_released: IdMap<BlockId, bool>,
}

impl Regions {
    pub fn new(editor: &Editor<'_>, cfg: &Cfg, coroutine: &Coroutine) -> Self {
        let started = Dominators::new(cfg).subtree(coroutine.started).to_vec();
        let released = coroutine.released.iter().copied();
        Self {
            is_started: closure(editor, started, |_| None),
            is_released: closure(editor, released, |at| editor.successors(at)),
        }
    }

    /// Whether `coro.begin` has run on every path to the block.
    pub fn is_started(&self, at: BlockId) -> bool {
        self.is_started[at]
    }

    /// Whether the frame may have been freed, or handed on, on some path to the block.
    pub fn is_released(&self, at: BlockId) -> bool {
        self.is_released[at]
    }
}

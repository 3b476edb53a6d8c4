//! `uselistorder` directives, which matter because use order reaches the debug sections.
//!
//! A directive is a permutation of a value's uses, and LLVM rejects one of the wrong length.
//! So a body notes when its uses change, and the writer leaves out what that has outdated.

use crate::{ConstId, GlobalId, Name, Value};

#[derive(Clone, Debug)]
pub(crate) struct UseListOrder {
    pub value: Value,
    pub indexes: Box<[u32]>,
}

#[derive(Clone, Debug)]
pub(crate) struct ModuleUseListOrder {
    pub subject: UseListSubject,
    pub indexes: Box<[u32]>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum UseListSubject {
    Constant(ConstId),
    Block { function: GlobalId, label: Name },
}

/// What has been done to a body since it was read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Changes {
    pub instructions: bool,
    /// Records are uses only of the `llvm.dbg.*` functions, and only in that dialect.
    pub records: bool,
    /// Until one is set, no two can collide.
    pub names: bool,
}

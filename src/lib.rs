#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs)]

// Each item is named, since whatever can be reached from here is kept in later releases.

pub use dbgkeep_ir::Module;
pub use dbgkeep_ir::text::{LineIndex, ReadError, read, write};

/// The IR in memory: types, constants, globals, instructions, debug records and metadata.
pub mod ir {
    pub use dbgkeep_ir::{
        ArgId, AttrSetId, BlockId, CallSiteId, ConstId, GlobalId, Id, InstId, MdId, Origin,
        RecordId, Symbol, TypeId,
    };

    pub use dbgkeep_ir::{
        Attachment, DataLayout, DataLayoutError, Dialect, Module, Name, NamedMetadata, TypeLayout,
    };

    pub use dbgkeep_ir::{
        Constant, ConstantExpression, ConstantKind, FloatKind, FloatNotation, FunctionType,
        InRange, InlineAsm, StructBody, Type, Value,
    };

    pub use dbgkeep_ir::{
        Attribute, AttributeArgument, Attributes, CallingConvention, Comdat, ComdatSelection,
        DllStorage, Function, Global, GlobalKind, Linkage, Preemption, SanitizerMark,
        ThreadLocalMode, ThreadLocalModel, UnnamedAddress, Variable, Visibility,
    };

    pub use dbgkeep_ir::{
        Access, Align, AtomicOp, BinaryOp, Block, Body, Bundle, Call, CallSite, CastOp, Flags,
        FloatPredicate, Inst, IntPredicate, Item, Items, Op, Ordering, Predecessors,
    };

    pub use dbgkeep_ir::{
        Assignment, Field, Location, Metadata, Node, NodeKind, Operand, Record, RecordKind,
        Uniquing,
    };
}

/// The names that debug info uses for numbers: `DW_TAG_*`, `DW_ATE_*`, `DW_LANG_*`, `DIFlag*` and so on.
pub mod vocabulary {
    pub use dbgkeep_ir::debug::vocabulary::constants::*;
}

/// The source program's variables and types. Start from [`Module::local_variables`] and [`Module::global_variables`].
pub mod source {
    pub use dbgkeep_ir::debug::source::{
        DebugType, DebugVariable, Dimension, Enumerator, Member, TypeKind, Variant,
    };
}

/// `DIExpression`: reading, judging, rewriting and evaluating.
pub mod expression {
    pub use dbgkeep_ir::debug::expression::{
        CannotSplit, Environment, Evaluated, EvaluationError, Expression, Fragment,
        InvalidExpression, InvalidReason, Meaning, Op, ParseExpressionError, Usage,
    };
}

/// Changes functions and keeps their debug info true. Start from [`Module::edit_each`].
pub mod edit {
    pub use dbgkeep_ir::debug::{LocationMerger, MergeMode, tag_slots};
    pub use dbgkeep_ir::edit::{Cursor, DebugLocation, DebugUses, Editor, Position, Remap, Use};
}

/// Control-flow analyses: block order, reachability and dominance.
pub mod cfg {
    pub use dbgkeep_ir::cfg::{Cfg, Dominators};
}

/// Builds a module together with its debug info. Start from [`build::ModuleBuilder`].
pub mod build {
    pub use dbgkeep_ir::build::{FunctionBuilder, ModuleBuilder, Place, SourceType, Target, Unit};
}

/// The rules of `dbgkeep check`, and their fixes. Start from [`lint::check`].
pub mod lint {
    pub use dbgkeep_lint::{
        Activation, Finding, Fixed, Options, Place, Related, Rule, Safety, Severity, UnknownRule,
        check, find_rule, fix, rules,
    };
}

/// What a transformation did to the debug info, as `dbgkeep diff` finds it. Start from [`diff::compare`].
pub mod diff {
    pub use dbgkeep_diff::{Change, Deletion, Diff, Evidence, Fault};

    use crate::Module;
    use crate::passes::{BrokenIr, check_structure};

    /// Compares the functions of the same name in two modules, and runs both to find wrong values.
    /// What the records of `before` say is taken to be the truth.
    ///
    /// It fails if a module's phis, terminators and uses do not fit together.
    pub fn compare(before: &Module, after: &Module) -> Result<Diff, BrokenIr> {
        check_structure(before)?;
        check_structure(after)?;
        Ok(dbgkeep_diff::diff(before, after))
    }
}

/// The passes of `dbgkeep opt`.
pub mod passes {
    pub use dbgkeep_passes::{BrokenIr, Pass, UnknownPass, Warning, check_structure, run};
}

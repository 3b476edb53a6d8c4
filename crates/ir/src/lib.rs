//! LLVM IR and its debug info, without libLLVM.
//!
//! This crate is internal: the stable interface is what the `dbgkeep` crate exports.

pub mod build;
pub mod cfg;
pub mod debug;
pub mod edit;
pub mod graph;
pub mod text;

mod attachment;
mod attribute;
mod body;
mod call;
mod constant;
mod data_layout;
mod flags;
mod global;
mod ids;
mod import;
mod interner;
mod keywords;
mod metadata;
mod module;
mod name;
mod op;
mod record;
mod renumber;
mod span;
mod summary;
mod types;
mod use_list_order;
mod value;

pub use attachment::Attachment;
pub use attribute::{Attribute, AttributeArgument, Attributes};
pub use body::{Block, Body, Inst, Item, Items, Predecessors};
pub use call::{Bundle, Call, CallSite, CallingConvention};
pub use constant::{Constant, ConstantExpression, ConstantKind, FloatNotation, InRange, InlineAsm};
pub use data_layout::{DataLayout, DataLayoutError, TypeLayout};
pub use flags::Flags;
pub use global::{
    Comdat, ComdatSelection, DllStorage, Function, Global, GlobalKind, Linkage, Preemption,
    SanitizerMark, ThreadLocalMode, ThreadLocalModel, UnnamedAddress, Variable, Visibility,
};
pub use ids::{
    ArgId, AttrSetId, BlockId, CallSiteId, ConstId, GlobalId, Id, IdMap, InstId, MdId, Origin,
    RecordId, Symbol, TypeId,
};
pub use import::Import;
pub use metadata::{Field, Location, Metadata, Node, NodeKind, Operand, Uniquing};
pub use module::{Dialect, Module, NamedMetadata};
pub use name::Name;
pub use op::{
    Access, Align, AtomicOp, BinaryOp, CastOp, FloatPredicate, IntPredicate, Op, Ordering,
};
pub use record::{Assignment, Record, RecordKind};
pub use types::{FloatKind, FunctionType, StructBody, Type};
pub use value::Value;

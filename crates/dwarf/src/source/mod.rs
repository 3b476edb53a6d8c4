//! The program in its source's terms: lines, scopes, variables and calls.

mod breakpoints;
mod call_graph;
mod calls;
mod code;
mod globals;
mod lines;
mod location;
mod paths;
mod registers;
mod scope;
mod spelling;
mod tail_calls;
mod tree;
mod units;
mod variable;

pub(crate) use call_graph::{CallGraph, FunctionKey};
pub(crate) use calls::CallSite;
pub use globals::Global;
pub(crate) use lines::LineTable;
pub use lines::{LineRow, SourcePosition};
pub use location::Location;
pub(crate) use location::{Form, Locations};
pub(crate) use paths::file_paths;
pub use paths::{is_standard_library, names_file, normalize};
pub(crate) use registers::RegisterSet;
pub use scope::{Frame, Scope};
pub(crate) use tree::ScopeIndex;
pub(crate) use tree::{ScopeKind, Tree};
pub use units::CompileUnit;
pub use variable::{Availability, Variable};

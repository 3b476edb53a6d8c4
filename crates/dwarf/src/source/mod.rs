//! The program in its source's terms: lines, scopes, variables and calls.

mod breakpoints;
mod calls;
mod globals;
mod lines;
mod location;
mod paths;
mod scope;
mod tree;
mod variable;

pub(crate) use calls::{CallGraph, CallSite, FunctionKey, RegisterSet};
pub use globals::Global;
pub(crate) use lines::LineTable;
pub use lines::{LineRow, SourcePosition};
pub use location::Location;
pub(crate) use location::{Form, Locations};
pub(crate) use paths::file_paths;
pub use paths::{is_standard_library, normalize};
pub use scope::{Frame, Scope};
pub(crate) use tree::MAX_DEPTH;
pub(crate) use tree::{ScopeKind, Tree};
pub use variable::{Availability, Variable};

//! What a function means, read from the IR that the front end made, before any pass lost anything:
//! its control flow, and the value of each variable at each source position, as a term.

mod accesses;
mod aliasing;
mod arithmetic;
mod calls;
mod edges;
mod expand;
mod function;
mod initializer;
mod intrinsics;
mod memory;
mod operations;
mod paths;
mod point;
mod run;
mod uses;
mod variables;
mod wide;

pub use arithmetic::constant_offset;
pub use expand::{Traces, linkage_name};
pub use function::{Edge, Source};
pub use initializer::contents;
pub use memory::{Write, root};
pub use operations::{DeclaredLines, LineStart, Operation, QuietRun};
pub use paths::iteration_count;
pub use point::{Call, Event, Point};
pub use variables::{Declared, Nesting, Part, View};

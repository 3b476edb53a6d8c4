//! Which of a project's compiles are wanted.

use std::path::Path;

#[derive(Clone, Copy)]
pub enum Selection<'a> {
    /// Those of the project itself, without the packages that it depends on.
    Own,
    All,
    /// Those that may have code from this file, the likeliest first.
    WithCodeFrom(&'a Path),
}

//! A variable that a user names, or a part of one: `total`, `task.retries`, `slots[5]`, `*counter`.

use std::str::FromStr;

use dbgkeep_dwarf::{AccessPath, PathStep};

use super::print::Viewer;
use super::types::{Form, Item};
use crate::reasons::Gap;

#[derive(Clone, Debug)]
pub struct VariablePath {
    /// As it was written.
    pub text: String,
    path: AccessPath,
}

/// With the part that could not be read.
#[derive(Clone, Debug)]
pub struct SyntaxError(pub String);

impl FromStr for VariablePath {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        Ok(Self {
            text: text.trim().to_owned(),
            path: text.parse().map_err(|_| SyntaxError(text.to_owned()))?,
        })
    }
}

impl VariablePath {
    pub fn variable(&self) -> &str {
        &self.path.variable
    }

    /// As in gdb, `.` and `[]` look through pointers.
    pub(super) fn follow<'m>(
        &self,
        viewer: &mut Viewer<'_, 'm>,
        variable: Item<'m>,
    ) -> Result<Item<'m>, Gap> {
        self.path.steps.iter().try_fold(variable, |mut item, step| {
            let is_passed = |item: Item| match (item.form(), step) {
                (Form::Reference(_), _) | (Form::Pointer(_), PathStep::Field(_)) => true,
                (Form::Pointer(_), PathStep::Index(_)) => {
                    super::types::name_of(item.ty).starts_with('&')
                }
                _ => false,
            };
            for _ in 0..super::types::MAX_DEPTH {
                item = if is_passed(item) {
                    viewer.target(item)?
                } else {
                    break;
                };
            }
            match *step {
                PathStep::Field(ref name) => {
                    let holder = viewer
                        .variant(item)?
                        .map_or(viewer.defined(item), |it| it.1);
                    holder.field(name).ok_or(Gap::NotInScope)
                }
                PathStep::Index(index) if let Some(all) = viewer.sequence(item)? => (index
                    < all.length)
                    .then(|| all.first.moved(index.wrapping_mul(all.stride)))
                    .ok_or(Gap::BadAddress),
                PathStep::Index(index) => viewer
                    .target(item)
                    .map(|it| it.moved(index.wrapping_mul(it.size_bits() / 8))),
                PathStep::Dereference => viewer.target(item),
            }
        })
    }
}

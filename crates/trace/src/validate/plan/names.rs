//! Numbers for the names in the source, which are the same in both builds.

use std::cell::RefCell;
use std::hash::Hash;
use std::path::Path;

use dbgkeep_dwarf::{Frame, Scope};
use hashbrown::HashMap;

use crate::validate::result::Subject;

/// Only a file's name counts, since builds are made in different folders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);

/// A function, by its plain name and the file of the line in question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);

/// A function that is called, by its full name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CalleeId(u32);

/// What `print` is given: a variable's name, or that of a pointer to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NameId(u32);

/// A line of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub function: FunctionId,
    pub line: u32,
}

#[derive(Default)]
pub struct Names {
    files: Numbering<String>,
    functions: Numbering<(FileId, String)>,
    callees: Numbering<(String, String)>,
    variables: Numbering<(Subject, String)>,
}

struct Numbering<K>(RefCell<HashMap<K, u32>>);

impl CalleeId {
    /// Stands in for the callee of a backtrace that is taken at a crash.
    pub const CRASH: Self = Self(u32::MAX);
}

impl Names {
    pub fn file(&self, path: &str) -> FileId {
        let name = path.rsplit('/').next().unwrap_or_default();
        FileId(self.files.of(name.to_owned()))
    }

    pub fn place(&self, frame: &Frame) -> Place {
        let key = (self.file(frame.position.file), frame.function.name().into());
        Place {
            function: FunctionId(self.functions.of(key)),
            line: frame.position.line,
        }
    }

    /// Only the plain name has the type arguments of a Rust function.
    pub fn callee(&self, function: Scope) -> CalleeId {
        let key = (function.qualified_name().into(), function.name().into());
        CalleeId(self.callees.of(key))
    }

    /// Both builds load the same file for a library of the system.
    pub fn system_callee(&self, library: &Path, address: u64) -> CalleeId {
        CalleeId(
            self.callees
                .of((library.display().to_string(), address.to_string())),
        )
    }

    pub fn variable(&self, subject: Subject, name: &str) -> NameId {
        NameId(self.variables.of((subject, name.to_owned())))
    }
}

impl<K: Hash + Eq> Numbering<K> {
    fn of(&self, key: K) -> u32 {
        let mut numbers = self.0.borrow_mut();
        let next = numbers.len() as u32;
        *numbers.entry(key).or_insert(next)
    }
}

impl<K> Default for Numbering<K> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

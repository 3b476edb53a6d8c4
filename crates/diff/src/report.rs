//! The result of a comparison.

use serde::Serialize;

#[derive(Clone, Debug, Default)]
pub struct Diff {
    /// Wrong values first.
    pub changes: Vec<Change>,
    /// What went together with its code, and so is no loss.
    pub deleted: Vec<Deletion>,
    /// The functions with debug info that both modules define.
    pub functions: usize,
    /// The values that were read in both modules at the same stop.
    pub values_compared: usize,
}

#[derive(Clone, Debug)]
pub enum Fault {
    /// A debugger shows a value that the variable does not have. `part` is empty, or a path such as `.x[2]`.
    WrongValue {
        part: String,
        evidence: Evidence,
    },
    /// A debugger no longer shows a variable at code that is still there.
    LostVariable {
        is_everywhere: bool,
    },
    /// A call that is still there no longer has its line.
    CallWithoutLine {
        callee: String,
    },
    InstructionWithoutLine {
        opcode: &'static str,
    },
}

#[derive(Clone, Debug)]
pub struct Change {
    pub fault: Fault,
    /// The function's name in the IR.
    pub function: String,
    pub variable: Option<String>,
    /// The place in the source at which it shows.
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// The run that shows a wrong value.
#[derive(Clone, Debug, Serialize)]
pub struct Evidence {
    /// The call, such as `pick(ticket = 37)`, with what it read from memory and from other functions.
    pub input: String,
    pub shown: String,
    /// `None` where the variable changes nearby, and at no time has the value shown.
    pub expected: Option<String>,
}

/// A whole function, or else one of its variables or lines.
#[derive(Clone, Debug, Serialize)]
pub struct Deletion {
    pub function: String,
    pub variable: Option<String>,
    pub line: Option<u32>,
}

impl Deletion {
    pub(crate) fn of_function(function: String) -> Self {
        Self {
            function,
            variable: None,
            line: None,
        }
    }
}

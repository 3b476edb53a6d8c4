//! The result of a comparison.

/// What a transformation did to a module's debug info.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Diff {
    /// Wrong values first.
    pub changes: Vec<Change>,
    /// What went together with its code, and so is no loss.
    pub deleted: Vec<Deletion>,
    /// How many functions with debug info both modules define.
    pub functions: usize,
    /// How many values were read in both modules at the same stop. With none, no wrong one can be found.
    pub values_compared: usize,
}

impl Diff {
    /// The changes after which a debugger shows a value that the variable does not have.
    pub fn wrong_values(&self) -> impl Iterator<Item = &Change> {
        let is_wrong = |change: &&Change| matches!(change.fault, Fault::WrongValue { .. });
        self.changes.iter().filter(is_wrong)
    }
}

/// What has become worse.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Fault {
    /// A debugger shows a value that the variable does not have.
    WrongValue {
        /// Empty, or a path such as `.x[2]`.
        part: String,
        /// The run that shows it.
        evidence: Evidence,
    },
    /// A debugger no longer shows a variable at code that is still there.
    LostVariable {
        /// It has no location left anywhere in the function.
        is_everywhere: bool,
    },
    /// A call that is still there no longer has its line.
    CallWithoutLine {
        /// The callee's name in the IR.
        callee: String,
    },
    /// Another instruction that is still there no longer has its line.
    InstructionWithoutLine {
        /// As the text spells it.
        opcode: &'static str,
    },
    /// A variable in a tagged stack slot has lost its HWASan tag offset, or has another than the slot.
    WrongTagOffset {
        /// What its record says now.
        found: Option<u64>,
        /// The slot's, where the code or the earlier module tells it.
        expected: Option<u64>,
    },
}

/// One fault, and where it shows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// What has become worse.
    pub fault: Fault,
    /// The function's name in the IR.
    pub function: String,
    /// The variable's name in the source. A lost line has none.
    pub variable: Option<String>,
    /// The source file in which it shows.
    pub file: Option<String>,
    /// The line in that file.
    pub line: Option<u32>,
}

/// The run that shows a wrong value.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evidence {
    /// The call, such as `pick(ticket = 37)`, with what it read from memory and from other functions.
    pub input: String,
    /// What a debugger prints.
    pub shown: String,
    /// `None` where the variable changes nearby, and at no time has the value shown.
    pub expected: Option<String>,
}

/// A whole function, or else one of its variables or lines.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Deletion {
    /// The function's name in the IR.
    pub function: String,
    /// The variable's name in the source.
    pub variable: Option<String>,
    /// The line in the source.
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

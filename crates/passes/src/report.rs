//! What the passes have to say.

use std::fmt;

use dbgkeep_ir::{GlobalId, Module, Name, Origin};

/// Why a pass left something untouched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning(Remark);

/// A fault in a function's structure, for which LLVM's verifier would reject it too.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BrokenIr(Remark);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Remark {
    function: GlobalId,
    function_name: String,
    origin: Origin,
    message: String,
}

impl Warning {
    pub(crate) fn new(module: &Module, function: GlobalId, message: impl Into<String>) -> Self {
        let origin = module.global(function).origin;
        Self(Remark::new(module, function, origin, message.into()))
    }

    /// The function that it is about.
    pub fn function(&self) -> GlobalId {
        self.0.function
    }

    /// Where that function begins in the text that the module was read from.
    pub fn offset_bytes(&self) -> Option<usize> {
        self.0.origin.offset_bytes()
    }
}

impl BrokenIr {
    pub(crate) fn new(module: &Module, function: GlobalId, at: Origin, message: String) -> Self {
        let origin = at.max(module.global(function).origin);
        Self(Remark::new(module, function, origin, message))
    }

    /// The function that is broken.
    pub fn function(&self) -> GlobalId {
        self.0.function
    }

    /// Where the fault is in the text that the module was read from.
    pub fn offset_bytes(&self) -> Option<usize> {
        self.0.origin.offset_bytes()
    }
}

impl Remark {
    fn new(module: &Module, function: GlobalId, origin: Origin, message: String) -> Self {
        let function_name = match module.global(function).name() {
            Name::Text(name) => String::from_utf8_lossy(module.text(name)).into_owned(),
            Name::Number(number) => number.to_string(),
        };
        Self {
            function,
            function_name,
            origin,
            message,
        }
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.function_name.escape_debug();
        write!(f, "in `@{name}`: {}", self.message)
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

//! What a rule is.

use std::fmt;

use dbgkeep_ir::{Node, NodeKind};
use dbgkeep_mir::MachineFunction;

use crate::Safety;
use crate::context::{Context, Function, Machine};
use crate::finding::Report;

/// One kind of fault.
pub struct Rule {
    name: &'static str,
    severity: Severity,
    activation: Activation,
    fix: Option<Safety>,
    page: &'static str,
    checks: [Option<Check>; 2],
}

/// Whether LLVM itself objects to a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// LLVM rejects the module, or strips its debug info.
    Error,
    /// LLVM accepts the fault.
    Warning,
}

/// When a rule runs without being named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activation {
    /// On every input.
    Always,
    /// Where the data layout marks address spaces 10 to 13 as non-integral, as Julia's does.
    JuliaLayout,
    /// Never.
    OptIn,
}

/// What a rule looks at.
#[derive(Clone, Copy)]
pub(crate) enum Check {
    Module(fn(&Context<'_>, &mut Report)),
    /// Each node that LLVM verifies, if its kind passes the test.
    Node(
        fn(NodeKind) -> bool,
        fn(&Context<'_>, Node<'_>, &mut Report),
    ),
    /// Each function that has a body.
    Function(fn(&Function<'_>, &mut Report)),
    /// Each function of a MIR file.
    Machine(fn(&Machine<'_>, &MachineFunction, &mut Report)),
}

impl Rule {
    /// A page is a line of summary, some paragraphs of Markdown, and an example as a diff.
    pub(crate) const fn error(name: &'static str, check: Check, page: &'static str) -> Self {
        Self {
            name,
            severity: Severity::Error,
            activation: Activation::Always,
            fix: None,
            page,
            checks: [Some(check), None],
        }
    }

    pub(crate) const fn warning(name: &'static str, check: Check, page: &'static str) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(name, check, page)
        }
    }

    /// For a fault that can occur in two kinds of place.
    pub(crate) const fn and(self, check: Check) -> Self {
        Self {
            checks: [self.checks[0], Some(check)],
            ..self
        }
    }

    pub(crate) fn checks(&self) -> impl Iterator<Item = Check> {
        self.checks.into_iter().flatten()
    }

    pub(crate) const fn with_fix(self, safety: Safety) -> Self {
        Self {
            fix: Some(safety),
            ..self
        }
    }

    pub(crate) const fn active(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// The name by which it is selected, such as `stale-parameter`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether LLVM itself objects to the fault.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// When it runs without being named.
    pub fn activation(&self) -> Activation {
        self.activation
    }

    /// The safest fix that it offers. A single finding may have a less safe one, or none.
    pub fn fix(&self) -> Option<Safety> {
        self.fix
    }

    /// Whether it looks at machine functions, and not at IR.
    #[doc(hidden)]
    pub fn is_for_mir(&self) -> bool {
        self.checks()
            .any(|check| matches!(check, Check::Machine(_)))
    }

    /// The fault, in one sentence.
    pub fn summary(&self) -> &'static str {
        self.page().lines().next().unwrap_or_default()
    }

    /// What it finds, what a debugger shows and how to mend it, with an example, in Markdown.
    pub fn page(&self) -> &'static str {
        self.page.trim()
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Rule {}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Error => "error",
            Self::Warning => "warning",
        })
    }
}

impl fmt::Display for Activation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Always => "on by default",
            Self::JuliaLayout => "on by default for Julia's data layout",
            Self::OptIn => "opt-in",
        })
    }
}

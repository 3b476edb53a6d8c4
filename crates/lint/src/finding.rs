//! A fault that a rule found: what it is, where, and how to repair it.

use std::fmt;

use dbgkeep_ir::edit::Editor;
use dbgkeep_ir::{GlobalId, Module, Origin};

use crate::{Rule, Severity};

/// One fault.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The rule that found it.
    pub rule: &'static Rule,
    /// What is wrong, in one sentence.
    pub message: String,
    /// Where it is.
    pub place: Place,
    /// Other places that explain it.
    pub related: Vec<Related>,
    /// The function's name in the IR, without the `@`.
    pub function: Option<String>,
    /// The variable's name in the source.
    pub variable: Option<String>,
    /// What a debugger will do because of it.
    pub effect: Option<String>,
    /// How to mend it.
    pub help: Option<String>,
    pub(crate) repair: Option<Repair>,
}

/// A place in the text that the module was read from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// Where the instruction, record or node begins. One that was not read has no place.
    pub offset_bytes: Option<usize>,
    /// How the part at fault begins, such as `scope:`, if it is not the whole.
    pub focus: Option<String>,
}

/// A second place that a finding points at.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Related {
    /// Where it is.
    pub place: Place,
    /// What to see there.
    pub message: String,
}

/// Whether a fix can be applied without a second look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Safety {
    /// It changes debug info only, and guesses nothing.
    Safe,
    /// It guesses what was meant, or changes code.
    Unsafe,
}

pub(crate) struct Repair {
    pub safety: Safety,
    pub edit: Edit,
}

/// The edits of one rule are applied together, so none may spoil another of the same rule.
pub(crate) enum Edit {
    Module(Box<dyn FnOnce(&mut Module) + Send + Sync>),
    Body(GlobalId, Box<BodyEdit>),
}

type BodyEdit = dyn FnOnce(&mut Editor<'_>) + Send + Sync;

impl fmt::Debug for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.safety.fmt(f)
    }
}

/// Collects findings. It allocates nothing until there is one.
#[derive(Default)]
pub(crate) struct Report {
    rule: Option<&'static Rule>,
    findings: Vec<Finding>,
}

impl Report {
    /// Says which rule the next findings are from.
    pub fn of(&mut self, rule: &'static Rule) -> &mut Self {
        self.rule = Some(rule);
        self
    }

    #[cold]
    pub fn add(&mut self, place: impl Into<Place>, message: impl Into<String>) -> &mut Finding {
        let rule = self
            .rule
            .expect("the driver names the rule before running it");
        let effect = (rule.severity() == Severity::Error).then_some(
            "LLVM drops all debug info of this module, or refuses it: \
             the debugger will have no lines and no variables",
        );
        self.findings.push_mut(Finding {
            rule,
            message: message.into(),
            place: place.into(),
            related: Vec::new(),
            function: None,
            variable: None,
            effect: effect.map(String::from),
            help: None,
            repair: None,
        })
    }

    pub fn into_findings(self) -> Vec<Finding> {
        self.findings
    }
}

impl Finding {
    /// Whether LLVM itself objects to the fault.
    pub fn severity(&self) -> Severity {
        self.rule.severity()
    }

    /// Whether [`fix`](crate::fix()) can repair it, and how safely.
    pub fn fix(&self) -> Option<Safety> {
        self.repair.as_ref().map(|repair| repair.safety)
    }

    pub(crate) fn focus(&mut self, start: impl Into<String>) -> &mut Self {
        self.place.focus = Some(start.into());
        self
    }

    pub(crate) fn see(&mut self, place: impl Into<Place>, message: impl Into<String>) -> &mut Self {
        self.related.push(Related {
            place: place.into(),
            message: message.into(),
        });
        self
    }

    pub(crate) fn effect(&mut self, effect: impl Into<String>) -> &mut Self {
        self.effect = Some(effect.into());
        self
    }

    pub(crate) fn help(&mut self, help: impl Into<String>) -> &mut Self {
        self.help = Some(help.into());
        self
    }

    pub(crate) fn fix_module(
        &mut self,
        safety: Safety,
        edit: impl FnOnce(&mut Module) + Send + Sync + 'static,
    ) {
        let edit = Edit::Module(Box::new(edit));
        self.repair = Some(Repair { safety, edit });
    }

    pub(crate) fn fix_body(
        &mut self,
        safety: Safety,
        function: GlobalId,
        edit: impl FnOnce(&mut Editor<'_>) + Send + Sync + 'static,
    ) {
        let edit = Edit::Body(function, Box::new(edit));
        self.repair = Some(Repair { safety, edit });
    }
}

impl Place {
    pub(crate) fn at(offset_bytes: Option<usize>) -> Self {
        Self {
            offset_bytes,
            focus: None,
        }
    }

    pub(crate) fn within(origin: Origin, focus: impl Into<String>) -> Self {
        Self {
            offset_bytes: origin.offset_bytes(),
            focus: Some(focus.into()),
        }
    }
}

impl From<Origin> for Place {
    fn from(origin: Origin) -> Self {
        Self::at(origin.offset_bytes())
    }
}

//! Which rules run, and where they find source files.

use std::fmt;
use std::path::Path;

use dbgkeep_ir::Module;

use crate::context::SourceReader;
use crate::{Activation, Rule, Severity, gc, rules};

/// How to check or fix a module. The default runs the default rules and reads no source files.
#[derive(Default)]
pub struct Options {
    /// `None` stands for the default rules.
    selected: Option<Vec<Pattern>>,
    added: Vec<Pattern>,
    ignored: Vec<Pattern>,
    pub(crate) read_source: Option<Box<SourceReader>>,
}

/// A name that is neither a rule nor a group of rules.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no rule named `{0}`")]
pub struct UnknownRule(String);

#[derive(Clone, Copy, Debug)]
enum Pattern {
    All,
    Severity(Severity),
    Gc,
    Rule(&'static Rule),
}

impl Options {
    /// Runs this rule or group in place of the default rules. Each call adds to the selection.
    ///
    /// The groups are `all`, `errors`, `warnings` and `gc`.
    pub fn select(&mut self, name: &str) -> Result<&mut Self, UnknownRule> {
        let pattern = Pattern::parse(name)?;
        self.selected.get_or_insert_default().push(pattern);
        Ok(self)
    }

    /// Runs this rule or group as well as the others.
    pub fn extend_select(&mut self, name: &str) -> Result<&mut Self, UnknownRule> {
        self.added.push(Pattern::parse(name)?);
        Ok(self)
    }

    /// Leaves this rule or group out, even if it is selected.
    pub fn ignore(&mut self, name: &str) -> Result<&mut Self, UnknownRule> {
        self.ignored.push(Pattern::parse(name)?);
        Ok(self)
    }

    /// Lets rules see source files. `read` gets a `DIFile`'s path, which may be relative.
    pub fn read_sources_with(
        &mut self,
        read: impl Fn(&Path) -> Option<Vec<u8>> + Send + Sync + 'static,
    ) -> &mut Self {
        self.read_source = Some(Box::new(read));
        self
    }

    pub(crate) fn rules_for(&self, module: &Module) -> Vec<&'static Rule> {
        let is_julia = gc::has_julia_layout(module);
        let is_chosen = |rule: &Rule| {
            let mut patterns = self.selected.iter().flatten().chain(&self.added);
            (self.selected.is_none() && is_default(rule, is_julia))
                || patterns.any(|pattern| pattern.selects(rule, is_julia))
        };
        let is_ignored = |rule: &Rule| self.ignored.iter().any(|pattern| pattern.contains(rule));
        rules()
            .filter(|rule| is_chosen(rule) && !is_ignored(rule))
            .collect()
    }
}

fn is_default(rule: &Rule, is_julia: bool) -> bool {
    match rule.activation() {
        Activation::Always => true,
        Activation::JuliaLayout => is_julia,
        Activation::OptIn => false,
    }
}

impl Pattern {
    fn parse(name: &str) -> Result<Self, UnknownRule> {
        Ok(match name {
            "all" => Self::All,
            "errors" => Self::Severity(Severity::Error),
            "warnings" => Self::Severity(Severity::Warning),
            "gc" => Self::Gc,
            _ => Self::Rule(crate::find_rule(name).ok_or_else(|| UnknownRule(name.to_owned()))?),
        })
    }

    fn contains(self, rule: &Rule) -> bool {
        match self {
            Self::All => true,
            Self::Severity(severity) => rule.severity() == severity,
            Self::Gc => gc::RULES.contains(&rule),
            Self::Rule(named) => named == rule,
        }
    }

    /// Other targets use address spaces 10 to 13 too, so only its name or `gc` forces a GC rule.
    fn selects(self, rule: &Rule, is_julia: bool) -> bool {
        self.contains(rule)
            && match self {
                Self::All => is_julia || !Self::Gc.contains(rule),
                Self::Severity(_) => is_default(rule, is_julia),
                Self::Gc => is_default(rule, true),
                Self::Rule(_) => true,
            }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("selected", &self.selected)
            .field("added", &self.added)
            .field("ignored", &self.ignored)
            .finish_non_exhaustive()
    }
}

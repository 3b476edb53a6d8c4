//! The result of a validation. Its serialised fields are the command's JSON.

use std::collections::BTreeMap;
use std::sync::Arc;

use dbgkeep_dwarf::{DebugInfo, Scope};
use serde::Serialize;

use super::record::Recording;
use crate::tracer::{Ending, Launch};

/// The `variable` of a finding about the calling frame.
pub const CALLER: &str = "@caller";

#[derive(Debug, Default, Serialize)]
pub struct Validation {
    /// Samples in which both builds show a value.
    pub compared: usize,
    /// Samples in which only the reference does.
    pub missing: usize,
    /// One for each variable and line, in the order of the source.
    pub wrong: Vec<Finding>,
    /// Stops that were paired with one of the reference's.
    pub matched_stops: usize,
    pub left_out: LeftOut,
    /// Whether a run was cut short.
    pub partial: bool,
    pub warnings: Vec<String>,
    /// Every sample that is compared or missing, ordered by address, hit, frame and name.
    /// Builds with the same code have the same keys.
    #[serde(skip)]
    pub samples: Vec<Sample>,
}

/// One variable at one stop.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sample {
    pub address: u64,
    /// Which hit of the address, counted from 1.
    pub hit: u32,
    /// 0 for the innermost frame, 1 for the one that it is inlined into, and so on.
    pub frame: usize,
    pub variable: Arc<str>,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Wrong,
    Missing,
    /// Some fields or elements are right, and the rest missing.
    Partial,
    Right,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// A name, a path such as `task.retries`, or [`CALLER`].
    pub variable: String,
    pub function: String,
    pub file: String,
    pub line: u32,
    pub shown: String,
    pub expected: String,
    /// At how many stops on the line it is wrong. The other fields describe the first.
    pub stops: usize,
    pub address: u64,
    pub hit: u32,
    /// gdb commands that show it.
    pub gdb: Vec<String>,
}

/// Counts of samples, except for the stops.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct LeftOut {
    pub uninitialized: usize,
    pub addresses: usize,
    /// The two runs of the reference disagree.
    pub unstable: usize,
    /// The line itself, or code that was moved across it, assigns the variable.
    pub unsettled: usize,
    pub unmatched_stops: usize,
}

/// Why a sample is left out.
#[derive(Clone, Copy)]
pub(super) enum Excuse {
    Uninitialized,
    Address,
    Unstable,
    Unsettled,
}

pub(super) struct Report<'r, 'p, 'a> {
    tested: &'r Recording<'p, 'a>,
    launch: &'r Launch,
    result: Validation,
    /// By file, line, function and variable; with the index of the first hit.
    findings: BTreeMap<(&'a str, u32, u32, String), (usize, Finding)>,
}

/// What is shown, and what is expected.
type Values = (String, String);

impl<'r, 'p, 'a> Report<'r, 'p, 'a> {
    pub fn new(
        tested: &'r Recording<'p, 'a>,
        reference: &Recording<'p, 'a>,
        launch: &'r Launch,
    ) -> Self {
        let is_cut_short = |run: &Recording| !matches!(run.ending, Ending::Exited(_));
        let path = |run: &Recording| run.plan.program.path.display().to_string();
        let mut warnings = Vec::new();
        for run in [reference, tested]
            .into_iter()
            .filter(|run| is_cut_short(run))
        {
            let (path, ending) = (path(run), run.ending);
            warnings.push(format!("{path} {ending}, so the result is partial"));
        }
        let partial = !warnings.is_empty();
        if !partial && tested.ending != reference.ending {
            warnings.push(format!(
                "the builds behave differently: {} {}, and {} {}",
                path(tested),
                tested.ending,
                path(reference),
                reference.ending
            ));
        }
        if reference.plan.looks_optimized() {
            let path = path(reference);
            warnings.push(format!(
                "{path} looks optimised; the reference should be built at -O0"
            ));
        }
        Self {
            tested,
            launch,
            result: Validation {
                partial,
                warnings,
                ..Validation::default()
            },
            findings: BTreeMap::new(),
        }
    }

    pub fn add_stops(&mut self, matched: usize, unmatched: usize) {
        self.result.matched_stops += matched;
        self.result.left_out.unmatched_stops += unmatched;
    }

    pub fn add_sample(
        &mut self,
        hit: usize,
        frame: usize,
        variable: &Arc<str>,
        verdict: Result<Verdict, Excuse>,
    ) {
        let (result, hit) = (&mut self.result, &self.tested.hits[hit]);
        *match verdict {
            Ok(Verdict::Missing) => &mut result.missing,
            Ok(_) => &mut result.compared,
            Err(Excuse::Uninitialized) => &mut result.left_out.uninitialized,
            Err(Excuse::Address) => &mut result.left_out.addresses,
            Err(Excuse::Unstable) => &mut result.left_out.unstable,
            Err(Excuse::Unsettled) => &mut result.left_out.unsettled,
        } += 1;
        result.samples.extend(verdict.map(|verdict| Sample {
            address: hit.address,
            hit: hit.number,
            frame,
            variable: Arc::clone(variable),
            verdict,
        }));
    }

    pub fn add_value(&mut self, hit: usize, frame: usize, variable: String, values: Values) {
        let up = (frame > 0).then(|| format!("up {frame}"));
        let commands = up.into_iter().chain([format!("print {variable}")]);
        self.add_finding(hit, frame, variable, values, commands.collect());
    }

    pub fn add_caller(&mut self, hit: usize, values: Values) {
        let up = format!("up {}", self.tested.hits[hit].inline_depth + 1);
        self.add_finding(hit, 0, CALLER.to_owned(), values, vec![up]);
    }

    fn add_finding(
        &mut self,
        index: usize,
        frame: usize,
        variable: String,
        (shown, expected): Values,
        commands: Vec<String>,
    ) {
        let hit = &self.tested.hits[index];
        let view = &hit.stack[frame];
        let (file, line) = (view.frame.position.file, view.place.line);
        let finding = Finding {
            variable: variable.clone(),
            function: view.frame.function.qualified_name().into_owned(),
            file: file.to_owned(),
            line,
            shown,
            expected,
            stops: 0,
            address: hit.address,
            hit: hit.number,
            gdb: commands,
        };
        let key = (file, line, view.place.function, variable);
        let (first, kept) = self.findings.entry(key).or_insert((index, finding.clone()));
        let stops = kept.stops + 1;
        if index < *first {
            (*first, *kept) = (index, finding);
        }
        kept.stops = stops;
    }

    pub fn finish(mut self) -> Validation {
        let info = &self.tested.plan.program.info;
        for (_, mut finding) in self.findings.into_values() {
            let skip = (finding.hit > 1).then(|| format!("ignore 1 {}", finding.hit - 1));
            let stop = break_at(info, finding.address);
            let approach = [stop].into_iter().chain(skip).chain([run(self.launch)]);
            finding.gdb.splice(..0, approach);
            self.result.wrong.push(finding);
        }
        self.result.samples.sort_unstable();
        self.result
    }
}

impl Finding {
    /// One shell command that runs [`Self::gdb`] on the binary.
    pub fn shell_command(&self, binary: &str) -> String {
        let commands = self.gdb.iter().flat_map(|command| ["-ex", command]);
        let words = ["gdb", "-batch"].into_iter().chain(commands);
        shlex::try_join(words.chain([binary])).unwrap_or_default()
    }
}

/// gdb hands the arguments of `run` to a shell.
fn run(launch: &Launch) -> String {
    let arguments = launch.arguments.iter().map(|at| at.to_string_lossy());
    let arguments: Vec<_> = arguments.collect();
    let words = ["run"].into_iter().chain(arguments.iter().map(|at| &**at));
    shlex::try_join(words).unwrap_or_default()
}

/// Names the address by a symbol, so that it holds wherever the program is loaded.
fn break_at(info: &DebugInfo, address: u64) -> String {
    let symbols = info.symbols();
    let is_usable = |name: &str| {
        name.chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c))
            && symbols.iter().filter(|other| other.name == name).count() == 1
    };
    let before = &symbols[..symbols.partition_point(|at| at.addresses.start <= address)];
    let Some(symbol) = before.iter().rfind(|symbol| is_usable(&symbol.name)) else {
        return format!("break *{address:#x}");
    };
    let (name, offset) = (&symbol.name, address - symbol.addresses.start);
    let is_rust = info.function_at(address).is_some_and(Scope::is_rust);
    match is_rust || name.contains(['.', '$']) {
        // gdb's Rust parser knows neither linkage names nor quoted ones.
        true => format!("with language c -- break *'{name}'+{offset}"),
        false => format!("break *{name}+{offset}"),
    }
}

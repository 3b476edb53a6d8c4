//! Adds the verdicts up, and makes one finding of all that concern one variable on one line.

use std::collections::BTreeMap;
use std::sync::Arc;

use dbgkeep_dwarf::{Part, PartKind, PointerKind, ReadError};
use hashbrown::{HashMap, HashSet};

use super::commands::Sight;
use super::options::Options;
use super::plan::{FunctionId, NameId, Source, View};
use super::record::{ANY_ADDRESS, Scalar, Value};
use super::result::{
    CALLER, Finding, Kind, LINE, Sample, Subject, Unfollowed, Validation, Verdict, Warning,
};
use crate::tracer::{CodeAddress, ThreadId};

/// Why a sample is left out.
#[derive(Clone, Copy)]
pub enum Excuse {
    Uninitialized,
    Address,
    Unstable,
    Unsettled,
    FaultyReference,
}

/// What a debugger prints for a scalar.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shown {
    Value(u128),
    Error(ReadError),
}

/// One thing that is wrong in one frame.
#[derive(Clone, Copy)]
pub enum Fault<'r, 'a> {
    Value {
        source: &'r Source,
        part: &'r Part,
        shown: Shown,
        expected: u128,
    },
    Abort(&'r Source),
    /// `up` leads from the frame to the caller that is `shown`. The true ones come innermost first.
    Caller {
        up: usize,
        shown: &'r View<'a>,
        expected: [&'r View<'a>; 2],
    },
    Line,
}

/// The faults of one run, in terms that another run of the same build shares.
#[derive(Default)]
pub struct Faults(HashSet<Identity>);

/// The frame's address, the scalar if it is about one, and what is shown.
type Identity = (CodeAddress, Option<(NameId, u64)>, u128);

pub struct Report<'r, 'a> {
    pub options: &'r Options,
    /// If there is one, only these are reported.
    confirmed: Option<&'r Faults>,
    /// `Some` if nothing else is wanted.
    faults: Option<Faults>,
    ends_at_first_finding: bool,
    result: Validation,
    findings: BTreeMap<Key<'r>, Entry<'r, 'a>>,
    aborts: BTreeMap<Key<'r>, Entry<'r, 'a>>,
    stale_parameters: BTreeMap<(FunctionId, NameId), Warning>,
    /// For each thread that had stops, whether one of them was paired.
    threads: HashMap<ThreadId, bool>,
    pointee_names: HashMap<NameId, Arc<str>>,
}

/// The file, the line, the function, the variable and the part.
type Key<'r> = (&'r str, u32, FunctionId, (&'r str, Subject), &'r str);

struct Entry<'r, 'a> {
    sight: Sight<'r, 'a>,
    fault: Fault<'r, 'a>,
    stops: usize,
}

impl Faults {
    pub fn keep_common(&mut self, other: &Self) {
        self.0.retain(|fault| other.0.contains(fault));
    }
}

impl<'r, 'a> Report<'r, 'a> {
    pub fn new(options: &'r Options, confirmed: Option<&'r Faults>) -> Self {
        Self {
            options,
            confirmed,
            faults: None,
            ends_at_first_finding: false,
            result: Validation::default(),
            findings: BTreeMap::new(),
            aborts: BTreeMap::new(),
            stale_parameters: BTreeMap::new(),
            threads: HashMap::new(),
            pointee_names: HashMap::new(),
        }
    }

    /// A report of which only the [`Faults`] are wanted.
    pub fn for_faults(options: &'r Options) -> Self {
        Self {
            faults: Some(Faults::default()),
            ..Self::new(options, None)
        }
    }

    /// A report that is complete only if it has no finding.
    pub fn up_to_first_finding(options: &'r Options) -> Self {
        Self {
            ends_at_first_finding: true,
            ..Self::new(options, None)
        }
    }

    pub fn has_enough(&self) -> bool {
        self.ends_at_first_finding && !self.findings.is_empty()
    }

    pub fn add_stop(&mut self, thread: ThreadId, is_matched: bool, is_crowded: bool) {
        *self.threads.entry(thread).or_default() |= is_matched;
        self.result.matched_stops += usize::from(is_matched);
        self.result.left_out.unmatched_stops += usize::from(!is_matched);
        self.result.left_out.crowded_stops += usize::from(is_matched && is_crowded);
    }

    /// Returns whether the fault is reported.
    pub fn add_fault(&mut self, sight: Sight<'r, 'a>, fault: Fault<'r, 'a>) -> bool {
        let view = sight.view();
        let (what, shown) = match fault {
            Fault::Value {
                source,
                part,
                shown,
                ..
            } => {
                // Stacks and heaps lie elsewhere when threads start in another order.
                let is_address = |bits: u128| bits >> 40 == 0x7f || bits >> 40 == 0x55;
                let bits = match shown {
                    Shown::Value(bits) if !is_address(bits) => bits,
                    _ => ANY_ADDRESS,
                };
                (Some((source.key, part.offset_bits)), bits)
            }
            Fault::Caller { shown, .. } => (None, shown.address.into()),
            Fault::Line | Fault::Abort(_) => (None, 0),
        };
        let identity = (view.code_address(), what, shown);
        if let Some(faults) = &mut self.faults {
            faults.0.insert(identity);
            return true;
        }
        let (file, function) = (view.frame.position.file, view.place.function);
        let (list, line, variable, part) = match fault {
            Fault::Abort(source) => (&mut self.aborts, source.line, named(source), ""),
            _ if self.confirmed.is_some_and(|it| !it.0.contains(&identity)) => return false,
            Fault::Value {
                source,
                part,
                shown,
                ..
            } => {
                let path = if matches!(shown, Shown::Error(_)) {
                    ""
                } else {
                    &*part.path
                };
                (&mut self.findings, view.place.line, named(source), path)
            }
            Fault::Caller { .. } => (
                &mut self.findings,
                view.place.line,
                (CALLER, Subject::Variable),
                "",
            ),
            Fault::Line => (
                &mut self.findings,
                view.place.line,
                (LINE, Subject::Variable),
                "",
            ),
        };
        let entry = list.entry((file, line, function, variable, part));
        let entry = entry.or_insert(Entry {
            sight,
            fault,
            stops: 0,
        });
        entry.stops += 1;
        // The one that is easiest to reach in a debugger is kept.
        let order = |it: Sight| {
            let is_in_library = it.hidden_frames() > 0;
            (it.is_calling(), is_in_library, it.thread, it.backtrace.time)
        };
        if order(sight) < order(entry.sight) {
            (entry.sight, entry.fault) = (sight, fault);
        }
        true
    }

    pub fn add_sample(
        &mut self,
        sight: Sight,
        source: &Source,
        (shown, wrong): (Option<&Value>, Vec<u64>),
        verdict: Result<Verdict, Excuse>,
        aborts_gdb_13: bool,
    ) {
        let result = &mut self.result;
        *match verdict {
            Ok(Verdict::Missing) => &mut result.missing,
            Ok(_) => {
                result.compared_in_calling_frames += usize::from(sight.is_calling());
                &mut result.compared
            }
            Err(Excuse::Uninitialized) => &mut result.left_out.uninitialized,
            Err(Excuse::Address) => &mut result.left_out.addresses,
            Err(Excuse::Unstable) => &mut result.left_out.unstable,
            Err(Excuse::Unsettled) => &mut result.left_out.unsettled,
            Err(Excuse::FaultyReference) => &mut result.left_out.faulty_reference,
        } += 1;
        let verdict = match verdict {
            Ok(verdict) => verdict,
            Err(Excuse::Address) => Verdict::Right,
            Err(Excuse::FaultyReference) => return self.add_stale_parameter(sight.view(), source),
            Err(_) => return,
        };
        if self.options.keeps_samples && self.faults.is_none() {
            let variable = match source.subject() {
                Subject::Pointee => (self.pointee_names.entry(source.key))
                    .or_insert_with(|| format!("*{}", source.name).into()),
                _ => &source.name,
            };
            result.samples.push(Sample {
                module: sight.module().id,
                address: sight.address(),
                thread: sight.thread,
                hit: sight.backtrace.stop.hit(),
                frame: sight.depth,
                variable: Arc::clone(variable),
                subject: source.subject(),
                is_calling_frame: sight.is_calling(),
                verdict,
                shown: Scalar::all_of(source)
                    .filter_map(|it| Some((it.part.offset_bits, it.of(shown?)?)))
                    .collect(),
                wrong,
                aborts_gdb_13,
            });
        }
    }

    fn add_stale_parameter(&mut self, view: &View, source: &Source) {
        if source.subject() == Subject::Variable {
            let entry = self
                .stale_parameters
                .entry((view.place.function, source.key));
            entry.or_insert_with(|| Warning::StaleParameter {
                function: view.frame.function.qualified_name().into_owned(),
                variable: source.name.to_string(),
            });
        }
    }

    pub fn finish(mut self) -> (Validation, Faults) {
        self.result.wrong = self.findings.values().map(|it| self.finding(it)).collect();
        self.result.aborts_gdb_13 = self.aborts.values().map(|it| self.finding(it)).collect();
        let mut result = self.result;
        result.threads = self
            .threads
            .values()
            .filter(|&&is_matched| is_matched)
            .count();
        result.warnings.extend(self.stale_parameters.into_values());
        let unmatched = self.threads.len() - result.threads;
        if unmatched > 0 && self.threads.len() > 1 {
            (result.warnings).push(Warning::NotFollowed(Unfollowed::Threads(unmatched)));
        }
        result.samples.sort_unstable();
        (result, self.faults.unwrap_or_default())
    }

    fn finding(
        &self,
        &Entry {
            sight,
            fault,
            stops,
        }: &Entry,
    ) -> Finding {
        let (view, launch) = (sight.view(), &self.options.launch);
        let has_threads = self.threads.len() > 1;
        let mut finding = Finding {
            kind: Kind::Line,
            variable: LINE.to_owned(),
            root: LINE.to_owned(),
            part: String::new(),
            subject: Subject::Variable,
            function: view.frame.function.qualified_name().into_owned(),
            file: view.frame.position.file.to_owned(),
            line: view.place.line,
            shown: place_name(view),
            expected: "no stop".to_owned(),
            stops,
            calling_frame: sight.is_calling(),
            module: sight.module().path.to_owned(),
            address: sight.address(),
            thread: sight.thread.index() + 1,
            hit: sight.backtrace.stop.hit(),
            gdb: sight.gdb(launch, has_threads),
            lldb: sight.lldb(launch, has_threads),
        };
        match fault {
            Fault::Line => finding.end_with("frame".into(), "frame info".into()),
            Fault::Caller {
                up,
                shown,
                expected: [inner, outer],
            } => {
                finding.kind = Kind::Caller;
                (finding.variable, finding.root) = (CALLER.to_owned(), CALLER.to_owned());
                (finding.shown, finding.expected) = (place_name(shown), place_name(inner));
                if !std::ptr::eq(inner, outer) {
                    finding.expected += &format!(", called from {}", place_name(outer));
                }
                finding.end_with(format!("up {up}"), format!("up {up}"));
            }
            Fault::Abort(source) => {
                finding.name(source, "");
                finding.kind = Kind::Abort;
                (finding.shown, finding.expected) = ("internal-error".into(), "a value".into());
            }
            Fault::Value {
                source,
                part,
                shown,
                expected,
            } => {
                finding.expected = match expected {
                    ANY_ADDRESS if part.is_pointer() => "a valid address".to_owned(),
                    _ => part.format(expected),
                };
                match shown {
                    Shown::Value(bits) => {
                        finding.name(source, &part.path);
                        // gdb makes up the tag of a missing member only when it prints the whole.
                        if let (PartKind::Variant(_), Some(print)) =
                            (&part.kind, finding.gdb.last_mut())
                        {
                            *print = format!("print {}", source.expression(""));
                        }
                        finding.kind = if part.is_pointer() {
                            Kind::Pointer
                        } else {
                            Kind::Value
                        };
                        finding.shown = part.format(bits);
                    }
                    Shown::Error(error) => {
                        finding.name(source, "");
                        finding.kind = Kind::Error;
                        finding.shown = error.as_printed_by(self.options.debugger);
                        if !part.path.is_empty() {
                            finding.expected =
                                format!("{{{} = {}, ...}}", part.path, finding.expected);
                        }
                    }
                }
            }
        }
        finding
    }
}

impl Finding {
    fn name(&mut self, source: &Source, part: &str) {
        self.variable = source.expression(part);
        (self.root, self.part) = (source.name.to_string(), part.to_owned());
        self.subject = source.subject();
        // lldb knows Rust as C: it has no tuples, and follows a reference as a pointer.
        let is_rust =
            |it: &super::plan::Pointee| it.is_rust && it.kind != PointerKind::CppReference;
        let in_c = match (
            source.pointee.as_ref().filter(|it| is_rust(it)),
            part.strip_prefix('.'),
        ) {
            (Some(_), Some(field)) => format!("{}->{field}", source.name),
            (Some(_), None) if !part.is_empty() => format!("{}[0]{part}", source.name),
            _ => self.variable.clone(),
        };
        let in_c = (0..10).fold(in_c, |path, digit| {
            (path.replace(&format!(".{digit}"), &format!(".__{digit}")))
                .replace(&format!(">{digit}"), &format!(">__{digit}"))
        });
        let command = if self.subject == Subject::Global {
            "target"
        } else {
            "frame"
        };
        self.end_with(
            format!("print {}", self.variable),
            format!("{command} variable {in_c}"),
        );
    }

    fn end_with(&mut self, gdb: String, lldb: String) {
        self.gdb.push(gdb);
        self.lldb.push(lldb);
    }
}

fn named(source: &Source) -> (&str, Subject) {
    (&source.name, source.subject())
}

fn place_name(view: &View) -> String {
    let function = view.frame.function.qualified_name();
    format!("{function} line {}", view.place.line)
}

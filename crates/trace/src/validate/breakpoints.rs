//! Compares how often a breakpoint on each line stops in two builds, as gdb would set it.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use dbgkeep_dwarf::is_standard_library;
use hashbrown::{HashMap, HashSet};
use serde::Serialize;

use super::{Error, Options};
use crate::tracer::{
    Breakpoints, CodeAddress, Ending, Launch, Module, Observer, Origin, Program, Schedule, Stop,
};

/// The lines outside the standard library. Its serialised fields are the command's JSON.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct LineValidation {
    /// How many the reference stops on.
    pub executed: usize,
    /// Those of them that stop as often in the binary, up to [`Options::stops_per_line`].
    pub same_hits: usize,
    pub other_hits: Vec<LineHits>,
    /// The binary has no statement on them, so a breakpoint slides to a later line.
    pub without_breakpoint: Vec<LineHits>,
    /// The binary stops on them, and the reference, which has code there, does not.
    pub never_run: Vec<LineHits>,
    /// Whether a run was cut short.
    pub partial: bool,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LineHits {
    pub file: String,
    pub line: u32,
    pub hits: u32,
    pub expected: u32,
}

type Line<'p> = (&'p str, u32);

struct Counter<'p> {
    limit: u32,
    lines_at: HashMap<CodeAddress, Vec<Line<'p>>>,
    hits: BTreeMap<Line<'p>, u32>,
    /// For the reference: the other rows, since a line can run without passing its breakpoint, as `} else if` does.
    probes: Option<HashMap<CodeAddress, Line<'p>>>,
    entered: HashSet<Line<'p>>,
}

pub fn validate_lines(
    binary: &Program,
    reference: &Program,
    options: &Options,
) -> Result<LineValidation, Error> {
    let mut launch = options.launch.clone();
    launch
        .name
        .get_or_insert_with(|| binary.path.clone().into());
    (launch.schedule, launch.randomizes_addresses) = (Schedule::ParentFirst, false);
    let limit = options.stops_per_line.get();
    let (Counter { hits: tested, .. }, ending) = count(binary, &launch, limit, false)?;
    let (
        Counter {
            hits: expected,
            entered,
            ..
        },
        reference_ending,
    ) = count(reference, &launch, limit, true)?;
    if !expected.keys().any(|it| tested.contains_key(it)) {
        return Err(Error::Unrelated);
    }
    let mut result = LineValidation {
        partial: ending != reference_ending
            || !matches!(ending, Ending::Exited(_) | Ending::Signalled(_)),
        ..LineValidation::default()
    };
    for (key @ &(file, line), &expected) in &expected {
        let hits = tested.get(key).copied();
        let counts = LineHits {
            file: file.to_owned(),
            line,
            hits: hits.unwrap_or(0),
            expected,
        };
        result.executed += usize::from(expected > 0);
        match (hits, expected) {
            (None | Some(0), 0) => {}
            (Some(_), 0) => result
                .never_run
                .extend((!result.partial && !entered.contains(key)).then_some(counts)),
            (None, _) => result.without_breakpoint.push(counts),
            (Some(hits), _) if hits == expected => result.same_hits += 1,
            (Some(_), _) => result.other_hits.push(counts),
        }
    }
    Ok(result)
}

fn count<'p>(
    program: &'p Program,
    launch: &Launch,
    limit: u32,
    has_probes: bool,
) -> Result<(Counter<'p>, Ending), Error> {
    let mut counter = Counter {
        limit,
        lines_at: HashMap::new(),
        hits: BTreeMap::new(),
        probes: has_probes.then(HashMap::new),
        entered: HashSet::new(),
    };
    let ending = program.run(launch, &mut counter)?.ending;
    Ok((counter, ending))
}

impl<'p> Observer<'p> for Counter<'p> {
    fn module_loaded(&mut self, module: Module<'p>, breakpoints: &Breakpoints) {
        if !matches!(module.origin, Origin::Described) {
            return;
        }
        let rows = module.info.rows_of(|file| !is_standard_library(file));
        if let Some(probes) = &mut self.probes {
            for row in rows.iter().filter(|it| it.is_statement) {
                probes.insert(
                    module.at(row.address),
                    (row.position.file, row.position.line),
                );
                breakpoints.insert(module.at(row.address));
            }
        }
        for row in module.info.breakpoints_among(&rows) {
            let (code, line) = (
                module.at(row.address),
                (row.position.file, row.position.line),
            );
            let lines = self.lines_at.entry(code).or_default();
            lines.extend((!lines.contains(&line)).then_some(line));
            self.hits.entry(line).or_default();
            breakpoints.insert(code);
        }
    }

    fn breakpoint_hit(&mut self, stop: &Stop<'_, 'p>) -> ControlFlow<()> {
        self.entered
            .extend(self.probes.as_ref().and_then(|it| it.get(&stop.code())));
        let mut is_needed = false;
        for &line in self.lines_at.get(&stop.code()).into_iter().flatten() {
            let hits = self.hits.entry(line).or_default();
            *hits = self.limit.min(hits.saturating_add(1));
            is_needed |= *hits < self.limit;
        }
        if !is_needed {
            stop.breakpoints.remove(stop.code());
        }
        ControlFlow::Continue(())
    }
}

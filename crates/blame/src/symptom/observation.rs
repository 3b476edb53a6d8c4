//! One variable at one stop, and what the DWARF offers for it.

use std::collections::BTreeSet;
use std::sync::Arc;

use dbgkeep_dwarf::{
    AccessPath, Architecture, Availability, DebugInfo, ReadError, Selection, Type, Variable,
};
use dbgkeep_trace::validate::is_passed_on_every_way;
use hashbrown::HashSet;

use crate::error::Error;
use crate::locate::{Extent, Stop, VariableBit, breakpoints_in};

/// So many earlier lines are looked up as breakpoints, each of which takes a search of the line tables.
const MAX_LINES_TRIED: usize = 4;

/// The state in which a debugger finds a variable.
#[derive(Clone, Debug)]
pub enum Symptom {
    /// `value` is known if the program was run and the variable is a scalar.
    Available { value: Option<Shown> },
    /// No path to the line has given it a value.
    Unassigned,
    /// Its block has not begun or has ended. gdb still lists it, if the block has no code of its own.
    OutOfScope,
    /// `expected` is what the unoptimised program has there, if that was run.
    Missing {
        shown: Shown,
        expected: Option<Shown>,
    },
    /// `hit` counts from 1. There is none without a run, or in a duplicate of the line.
    Wrong {
        shown: Option<Shown>,
        expected: Option<Shown>,
        hit: Option<u32>,
    },
}

/// What a debugger prints.
#[derive(Clone, Debug)]
pub enum Shown {
    Value(String),
    OptimizedOut,
    /// The DWARF does not list a variable of this name.
    NoSymbol {
        name: String,
        is_rust: bool,
    },
    /// gdb's words for a pointer that has only a target, and for what follows the last piece of a location.
    SyntheticPointer,
    Error(ReadError),
    /// An array's descriptor is not in memory, where a debugger must have it.
    NoDescriptor,
    /// Whatever the called function has left in this register.
    Leftover(String),
}

#[derive(Clone)]
pub(crate) struct Observation<'a> {
    pub stop: &'a Stop<'a>,
    /// The name or the path that was asked about.
    pub path: String,
    /// The field or element that is judged, where that is less than what was asked about.
    pub part: Option<String>,
    /// The first bit of that.
    pub variable: VariableBit,
    /// `None` if the DWARF does not even list it.
    pub dwarf: Option<(Variable<'a>, Selection<'a>)>,
    pub symptom: Symptom,
    /// Whether it is wrong only in a duplicate of the line's code, which stepping reaches and no breakpoint gets.
    pub is_in_duplicate: bool,
    /// Up to this line, the variable may still hold an older value.
    pub(super) assigned_on_line: Option<u32>,
    /// The lines that the source runs on every way to the stop, if that is known.
    pub(super) lines_passed: Option<Arc<HashSet<u32>>>,
}

impl Symptom {
    pub fn is_fault(&self) -> bool {
        matches!(self, Self::Missing { .. } | Self::Wrong { .. })
    }

    /// Wrong whatever the right value is.
    pub(super) fn misread(shown: Shown) -> Self {
        Self::Wrong {
            shown: Some(shown),
            expected: None,
            hit: None,
        }
    }

    pub(super) fn optimized_out() -> Self {
        Self::Missing {
            shown: Shown::OptimizedOut,
            expected: None,
        }
    }
}

impl<'a> Observation<'a> {
    /// Of a variable that the DWARF lacks, until [`Self::read_dwarf`] finds it.
    pub(super) fn new(stop: &'a Stop<'a>, path: &str, name: &str, declared_line: u32) -> Self {
        Self {
            stop,
            path: path.to_owned(),
            part: None,
            variable: VariableBit {
                copy: stop.copy.clone(),
                name: name.rsplit("::").next().unwrap_or(name).to_owned(),
                declared_line,
                bit: 0,
                has_location: false,
                is_global: false,
                must_evaluate: false,
            },
            dwarf: None,
            is_in_duplicate: false,
            symptom: Symptom::Missing {
                shown: Shown::NoSymbol {
                    name: name.to_owned(),
                    is_rust: stop.frames[0].function.is_rust(),
                },
                expected: None,
            },
            assigned_on_line: None,
            lines_passed: None,
        }
    }

    pub(super) fn read_dwarf(
        &mut self,
        name: &str,
        path: Option<&AccessPath>,
    ) -> Result<(), Error> {
        let variable = match self.variable.is_global {
            true => self.stop.variable(name),
            false => self.stop.frames[0].variable(name),
        };
        self.variable.has_location =
            variable.is_some_and(|it| it.location_at(self.stop.address).is_some());
        let Some((variable, ty)) =
            variable.and_then(|variable| Some((variable, type_of(variable)?)))
        else {
            if self.stop.frames[0].has_in_lost_block(name) {
                self.symptom = Symptom::optimized_out();
            }
            return Ok(());
        };
        let selection = path.map_or(Ok(Selection::whole(ty)), |path| path.select(ty))?;
        let address = self.stop.address;
        let availability = variable.availability_of(&selection, address);
        self.variable.bit = first_bit(&selection);
        self.symptom = Symptom::optimized_out();
        if availability == Availability::Readable || selection.ty.size_bytes() == Some(0) {
            self.symptom = Symptom::Available { value: None };
        } else if availability == Availability::Partial {
            let is_missing = |(_, part): &(String, Selection)| {
                variable.availability_of(part, address) == Availability::Missing
            };
            if let Some((path, part)) = parts(&self.path, variable, &selection).find(is_missing) {
                (self.part, self.variable.bit) = (Some(path), first_bit(&part));
            }
        }
        if (variable.location_at(address)).is_some_and(|it| it.is_synthetic_at(self.variable.bit))
            && let Symptom::Missing { shown, .. } = &mut self.symptom
            && (self.part.is_some() || selection.layout().parts.len() == 1)
        {
            *shown = Shown::SyntheticPointer;
        }
        self.dwarf = Some((variable, selection));
        self.check_location();
        Ok(())
    }

    /// Where the debugger finds it, as DWARF spells that.
    pub fn location(&self) -> Option<String> {
        let (variable, _) = self.dwarf.as_ref()?;
        Some(variable.location_at(self.stop.address)?.to_string())
    }

    /// The same variable at another stop, of this build or another.
    pub fn at<'o>(&self, stop: &'o Stop<'o>) -> Observation<'o> {
        let path = self.path.parse::<AccessPath>().ok();
        let name = path.as_ref().map_or(&self.path, |path| &path.variable);
        let mut other = Observation::new(stop, &self.path, name, self.variable.declared_line);
        other.assigned_on_line = self.assigned_on_line;
        other.variable.is_global = self.variable.is_global;
        // A slice has no types to follow a path through, and then only the variable's location counts.
        other
            .read_dwarf(name, path.as_ref())
            .or_else(|_| other.read_dwarf(name, None))
            .ok();
        other
    }

    /// Whether another build has this stop, and there a location for the variable just if this one has.
    pub fn is_repeated_in(&self, object: &DebugInfo) -> bool {
        (self.stop.counterparts_in(object).iter()).any(|stop| self.is_alike_at(stop))
    }

    pub fn is_alike_at(&self, stop: &Stop) -> bool {
        self.at(stop).variable.has_location == self.variable.has_location
    }

    /// For a stop in a call: whether a breakpoint on the same line finds the value that it has then.
    pub fn is_readable_at_line_start(&self) -> bool {
        let line = self.stop.copy.line();
        self.stop.copy.extent == Extent::Calls
            && line != 0
            && self.assigned_on_line < Some(line)
            && self.variable.declared_line != line
            && self.is_readable_at_breakpoint(line)
    }

    /// The nearest earlier line of this copy of the function with a stop at which it can be read,
    /// unless it is assigned between there and here, or the program can get here without passing it.
    pub fn last_readable_line(&self) -> Option<u32> {
        let (variable, selection) = self
            .dwarf
            .as_ref()
            .filter(|_| !self.variable.is_global && self.stop.copy.line() != 0)?;
        let frame = &self.stop.frames[0];
        let statements = frame.function.rows().filter(|row| {
            let (line, address) = (
                row.position.line,
                frame.function.after_prologue(row.address),
            );
            row.is_statement
                && row.position.file == frame.position.file
                && (variable.declared_line().max(1)..frame.position.line).contains(&line)
                && Some(line) > self.assigned_on_line
                && (self.lines_passed.as_ref()).is_none_or(|it| it.contains(&line))
                && variable.availability_of(selection, address) == Availability::Readable
        });
        let lines = BTreeSet::from_iter(statements.map(|row| row.position.line));
        let mut nearest = lines.into_iter().rev().take(MAX_LINES_TRIED);
        nearest.find(|&line| self.is_readable_at_breakpoint(line))
    }

    /// Whether a breakpoint on a line is hit on the way here, and finds the variable in every copy of the function.
    fn is_readable_at_breakpoint(&self, line: u32) -> bool {
        let (info, frame) = (self.stop.info, &self.stop.frames[0]);
        let mut stops = breakpoints_in(info, frame.position.file.as_ref(), line);
        stops.retain(|it| it.frames[0].function.linkage_name() == frame.function.linkage_name());
        let own = (stops.iter()).filter(|it| it.frames[0].function.id() == frame.function.id());
        let own: Vec<_> = own.map(|it| it.address).collect();
        // Where the line's code was duplicated, gdb's breakpoint is in only one of the duplicates.
        let is_hit = || {
            info.architecture() != Architecture::X86_64
                || is_passed_on_every_way(
                    info,
                    frame.function.machine_function(),
                    &own,
                    self.stop.address,
                )
        };
        let is_readable = |stop| {
            let mut there = self.at(stop);
            there.assume_worst_caller();
            matches!(there.symptom, Symptom::Available { .. })
        };
        !own.is_empty() && stops.iter().all(is_readable) && is_hit()
    }
}

/// The first of the variable's own bits that reading a selection takes.
pub(super) fn first_bit(selection: &Selection) -> u64 {
    let first_part = || {
        selection
            .layout()
            .parts
            .first()
            .map_or(0, |part| part.offset_bits)
    };
    match selection.pointers.first() {
        Some(pointer) => pointer * 8,
        None => selection.offset_bits / 8 * 8 + first_part(),
    }
}

/// Each scalar of a selection that a path can name.
pub(super) fn parts<'a>(
    name: &str,
    variable: Variable<'a>,
    selection: &Selection<'a>,
) -> impl Iterator<Item = (String, Selection<'a>)> {
    selection
        .layout()
        .parts
        .into_iter()
        .filter_map(move |part| {
            // A field of what `p` points to is `p.field`.
            let base = name
                .strip_prefix('*')
                .filter(|_| !part.path.is_empty())
                .unwrap_or(name);
            let path = format!("{base}{}", part.path);
            let selection = select(variable, &path)?;
            Some((path, selection))
        })
}

pub(crate) fn select<'a>(variable: Variable<'a>, path: &str) -> Option<Selection<'a>> {
    path.parse::<AccessPath>()
        .ok()?
        .select(type_of(variable)?)
        .ok()
}

/// clang only declares a class in most units, and a debugger finds its members in another.
fn type_of(variable: Variable<'_>) -> Option<Type<'_>> {
    let ty = variable.ty()?;
    Some(match ty.size_bytes() {
        Some(_) => ty,
        None => ty.defined().unwrap_or(ty),
    })
}

//! Judges a snapshot by running it: what would its records show, if every value were kept?

use dbgkeep_driver::compile::{Compile, Family};
use dbgkeep_dwarf::Machine;
use dbgkeep_ir::debug::expression::{Environment, Evaluated, EvaluationError, Usage};
use dbgkeep_ir::{Global, GlobalId, Linkage, Module, text};

use super::criterion::{Criterion, Detail, Loss, Verdict};
use super::instrument::{self, Instrumentation, RecordSummary};
use crate::error::Error;
use crate::locate::{ModuleView, VariableBit};
use crate::stock::{Build, Programs, SourceLine};
use crate::symptom::{
    MAX_HITS, MAX_REFERENCE_HITS, Observation, Seen, is_pointer, reference_values, select, until,
};

/// `rdi`.
const FIRST_ARGUMENT: u16 = 5;

pub(crate) struct Probe<'a> {
    pub variable: &'a VariableBit,
    /// Names the wrong scalar.
    pub path: &'a str,
    build: &'a Build,
    engine: &'a Compile,
    pub programs: &'a Programs,
    scalar: Scalar,
    expected: Vec<Seen>,
}

/// What a snapshot shows where the paths into the stop bring different records.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AtJoins {
    /// Nothing, as a debugger would.
    Nothing,
    /// The record of the path that was taken, as after a pass has duplicated the stop.
    TakenPath,
}

/// Where the wrong scalar lies.
struct Scalar {
    /// As in [`dbgkeep_dwarf::Selection`].
    pointers: Vec<u64>,
    offset_bits: u64,
    size_bits: u32,
    /// Addresses differ between builds, so only a failure to read one counts.
    is_pointer: bool,
}

/// A stopped snapshot, and the address of its buffer.
struct Stopped<'a> {
    machine: &'a dyn Machine,
    buffer: u64,
    /// Where the expression's first operand is in the buffer.
    operands: u64,
}

impl<'a> Probe<'a> {
    /// `None` if no path names the wrong scalar. `engine` builds the snapshots.
    pub fn new(
        build: &'a Build,
        line: &SourceLine,
        (programs, engine): (&'a Programs, &'a Compile),
        observation: &'a Observation,
    ) -> Result<Option<Self>, Error> {
        let path = observation.part.as_ref().unwrap_or(&observation.path);
        let selection =
            (observation.dwarf.as_ref()).and_then(|(variable, _)| select(*variable, path));
        let Some((part, selection)) =
            selection.and_then(|it| Some((it.layout().parts.into_iter().next()?, it)))
        else {
            return Ok(None);
        };
        Ok(Some(Self {
            variable: &observation.variable,
            path,
            build,
            expected: reference_values(programs, line, &[path])?.remove(0),
            scalar: Scalar {
                is_pointer: is_pointer(&selection),
                offset_bits: selection.offset_bits / 8 * 8 + part.offset_bits,
                size_bits: part.size_bits,
                pointers: selection.pointers,
            },
            engine,
            programs,
        }))
    }

    pub fn is_indirect(&self) -> bool {
        !self.scalar.pointers.is_empty()
    }

    /// A snapshot that shows nothing is good: it misleads nobody.
    pub fn judge(&self, snapshot: &[u8], at_joins: AtJoins) -> Result<Verdict, Error> {
        let mut snapshot = String::from_utf8_lossy(snapshot).into_owned() + instrument::HOOK_TEXT;
        let is_second_main =
            self.build.compile.family == Family::Rustc && self.programs.starts_in_snapshot();
        if is_second_main {
            snapshot = snapshot.replace(" @main(", " @__wrap_main(");
        }
        let Ok(mut module) = text::read(snapshot.as_bytes()) else {
            return Ok(Verdict::Unknown);
        };
        let (plan, function) = {
            let view = ModuleView::new(&module);
            let Some((function, stops)) = view.locate(&self.variable.copy) else {
                return Ok(Verdict::Unknown);
            };
            if at_joins == AtJoins::Nothing
                && self
                    .variable
                    .in_ir(&view, Detail::VerdictOnly)
                    .verdict
                    .is_lost()
            {
                return Ok(Verdict::Described);
            }
            (
                Instrumentation::new(&function, self.variable, &stops),
                function.function,
            )
        };
        plan.apply(&mut module, function);
        if is_second_main {
            keep_to_itself(&mut module);
        }
        Ok(self.verdict(self.run(&text::write(&module), &plan.summaries)?))
    }

    /// From what some build of the program shows at each hit.
    pub fn verdict(&self, mut shown: Vec<Seen>) -> Verdict {
        shown.truncate(MAX_HITS);
        if self.scalar.is_pointer {
            shown
                .iter_mut()
                .filter(|seen| matches!(seen, Seen::Value(_)))
                .for_each(|seen| *seen = Seen::Nothing);
        }
        if contradicts(&shown, &self.expected) {
            Verdict::Lost(Loss::WrongValue)
        } else if self.scalar.is_pointer || shown.is_empty() {
            Verdict::Unknown
        } else {
            Verdict::Described
        }
    }

    fn run(&self, ir: &[u8], summaries: &[RecordSummary]) -> Result<Vec<Seen>, Error> {
        let mut shown = Vec::new();
        let Some((program, _folder)) = self.programs.with_module(self.build, self.engine, ir)?
        else {
            return Ok(shown);
        };
        let hook = program
            .info
            .symbols()
            .iter()
            .filter(|symbol| symbol.name == instrument::HOOK);
        program.trace(
            &self.programs.launch,
            hook.map(|symbol| symbol.addresses.start),
            |stop| {
                let buffer = stop.register(FIRST_ARGUMENT).unwrap_or(0) as u64;
                let stopped = Stopped {
                    machine: stop,
                    buffer,
                    operands: instrument::FIRST_OPERAND,
                };
                shown.push(
                    stopped
                        .read(summaries, self.variable.bit, &self.scalar)
                        .map_or_else(|seen| seen, Seen::Value),
                );
                until(shown.len() == MAX_HITS)
            },
        )?;
        Ok(shown)
    }
}

impl Stopped<'_> {
    /// `bit` is the scalar's place in the variable, or that of the first pointer on the way to it.
    fn read(&self, summaries: &[RecordSummary], bit: u64, scalar: &Scalar) -> Result<u128, Seen> {
        let newest = self.word(self.buffer + instrument::NEWEST_RECORD)? as usize;
        let record = newest
            .checked_sub(1)
            .and_then(|index| summaries.get(index))
            .ok_or(Seen::Nothing)?;
        let skip_bits = bit
            - record
                .expression
                .fragment()
                .map_or(0, |fragment| fragment.offset_bits);
        let size_bits = if scalar.pointers.is_empty() {
            scalar.size_bits
        } else {
            u64::BITS
        };
        let own = match self.locate(record)? {
            Evaluated::Address(address) => self.bits(address, skip_bits, size_bits)?,
            Evaluated::Value(value) => low_bits(u128::from(value) >> skip_bits.min(64), size_bits),
            _ => return Err(Seen::Nothing),
        };
        let Some((_, further)) = scalar.pointers.split_first() else {
            return Ok(own);
        };
        let target = further.iter().try_fold(own as u64, |address, &offset| {
            self.word(address.wrapping_add(offset))
        })?;
        self.bits(target, scalar.offset_bits, scalar.size_bits)
    }

    fn locate(&self, record: &RecordSummary) -> Result<Evaluated, Seen> {
        let newest_store = self.word(self.buffer + instrument::NEWEST_STORE)?;
        let result = match &record.assignment {
            // Memory holds the variable if the newest store is the one that the record stands for.
            Some((store, address)) if *store == newest_store => address.evaluate(
                Usage::Declare,
                &Stopped {
                    operands: instrument::ADDRESS,
                    ..*self
                },
            ),
            _ if !record.has_value => return Err(Seen::Nothing),
            // A bare operand may be wider than an expression's 64 bits.
            _ if record.usage == Usage::Value
                && record.expression.with_fragment(None).is_empty() =>
            {
                Ok(Evaluated::Address(self.buffer + self.operands))
            }
            _ => record.expression.evaluate(record.usage, self),
        };
        result.map_err(|error| match error {
            EvaluationError::Unavailable(_) if !record.expression.is_entry_value() => {
                Seen::BadAddress(0)
            }
            _ => Seen::Nothing,
        })
    }

    fn word(&self, address: u64) -> Result<u64, Seen> {
        Ok(self.bits(address, 0, u64::BITS)? as u64)
    }

    fn bits(&self, address: u64, offset_bits: u64, size_bits: u32) -> Result<u128, Seen> {
        let (address, skip_bits) = (
            address.wrapping_add(offset_bits / 8),
            offset_bits as u32 % 8,
        );
        let mut bytes = [0; 16];
        let wanted = bytes
            .get_mut(..(skip_bits + size_bits).div_ceil(8) as usize)
            .ok_or(Seen::Nothing)?;
        match self.machine.read_memory(address, wanted) {
            true => Ok(low_bits(u128::from_le_bytes(bytes) >> skip_bits, size_bits)),
            false => Err(Seen::BadAddress(address)),
        }
    }
}

impl Environment for Stopped<'_> {
    fn operand(&self, index: u64) -> Option<u64> {
        self.word(self.buffer + self.operands + index * instrument::OPERAND_BYTES)
            .ok()
    }

    fn load(&self, address: u64, size_bytes: u64) -> Option<u64> {
        Some(self.bits(address, 0, size_bytes as u32 * 8).ok()? as u64)
    }
}

/// Whether a snapshot already has the fault that `validate` found in the program. A snapshot has no
/// DWARF for `validate` to read, so its hits are paired with the reference's by their order alone.
///
/// Optimisation can remove and repeat hits. Where the counts differ, a value is wrong only if it
/// does not come in the reference at or after the one before it.
fn contradicts(shown: &[Seen], expected: &[Seen]) -> bool {
    let fits = |shown: &Seen, expected: &Seen| {
        shown == expected || *shown == Seen::Nothing || !matches!(expected, Seen::Value(_))
    };
    if shown.len() == expected.len() && shown.len() < MAX_HITS {
        return !shown
            .iter()
            .zip(expected)
            .all(|(shown, expected)| fits(shown, expected));
    }
    let mut rest = expected;
    for (hit, seen) in shown.iter().enumerate() {
        match rest.iter().position(|other| fits(seen, other)) {
            Some(found) => rest = &rest[found..],
            None => {
                return !expected.is_empty() && (hit == 0 || expected.len() < MAX_REFERENCE_HITS);
            }
        }
    }
    false
}

/// The stock crate is linked in too, and its definitions would win over the snapshot's.
fn keep_to_itself(module: &mut Module) {
    let is_shared = |&(id, global): &(GlobalId, &Global)| {
        let has_value = global
            .as_variable()
            .is_some_and(|variable| variable.initializer.is_some());
        (has_value || module.body(id).is_some())
            && matches!(global.linkage, None | Some(Linkage::External))
            && module.global_name(id) != b"__wrap_main"
    };
    let shared: Vec<_> = module
        .globals()
        .filter(is_shared)
        .map(|(id, _)| id)
        .collect();
    for id in shared {
        let global = module.global_mut(id);
        (global.linkage, global.visibility) = (Some(Linkage::Internal), None);
    }
}

fn low_bits(value: u128, count: u32) -> u128 {
    value
        & u128::MAX
            .checked_shr(128_u32.saturating_sub(count))
            .unwrap_or(0)
}

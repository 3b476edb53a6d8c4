//! Whether machine code still describes a variable at a stop, and what overwrote it if not.

use std::collections::{BTreeSet, VecDeque};

use dbgkeep_mir::MirFile;
use dbgkeep_mir::target::Target;
use hashbrown::{HashMap, HashSet};

use super::findings::Overwrite;
use super::flow::Graph;
use super::place::{Place, Subject};
use super::verdict::{Judgement, Loss, Verdict};
use crate::replay::machine::{Instruction, MachineDump};

const MAX_EVIDENCE: usize = 12;

/// A block's place in the layout, and an instruction's in the block.
type Position = (usize, usize);

pub(crate) struct MachineView<'t> {
    pub dump: MachineDump<'t>,
    graph: Graph,
    /// The instructions that have a frame on each line, in layout order.
    code_by_line: HashMap<u32, Vec<Position>>,
    /// The records by their variable's name and declaring line, in layout order.
    records: HashMap<(&'t str, u32), Vec<Position>>,
    has_obscure_record: bool,
}

/// What dumps leave out about the numbers by which records refer to instructions.
#[derive(Clone, Default)]
pub(crate) struct Numbering {
    /// The instructions that took over from each replaced one.
    pub substitutions: HashMap<u32, Vec<u32>>,
    /// The numbers of `PHI`s, while register allocation keeps them aside.
    pub set_aside: HashSet<u32>,
}

impl Numbering {
    /// Substitutions are only ever added, so those of late MIR serve for every earlier dump.
    pub fn of(mir: &MirFile, function: &str) -> Self {
        let mut numbering = Self::default();
        let ours = mir
            .functions
            .iter()
            .filter(|candidate| candidate.name == function);
        for substitution in ours.flat_map(|function| &function.substitutions) {
            numbering
                .substitutions
                .entry(substitution.from.0)
                .or_default()
                .push(substitution.to.0);
        }
        numbering
    }

    /// `number`, and all that stand in for it.
    fn successors(&self, number: u32) -> Vec<u32> {
        let (mut all, mut next) = (vec![number], 0);
        while let Some(number) = all.get(next) {
            let new = self.substitutions.get(number).into_iter().flatten();
            all.extend(
                new.filter(|number| !all.contains(number))
                    .collect::<Vec<_>>(),
            );
            next += 1;
        }
        all
    }

    pub fn exists(&self, number: u32, dump: &MachineDump) -> bool {
        let is_there =
            |number: &u32| dump.numbers.contains_key(number) || self.set_aside.contains(number);
        self.successors(number).iter().any(is_there)
    }
}

impl<'t> MachineView<'t> {
    pub fn new(text: &'t str) -> Self {
        let dump = MachineDump::parse(text);
        let (mut code_by_line, mut records) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (block, instructions) in dump.blocks.iter().enumerate() {
            for (index, instruction) in instructions.iter().enumerate() {
                if let Some(variable) = instruction.variable() {
                    records.entry(variable).or_default().push((block, index));
                } else if !instruction.is_debug() {
                    for (_, (line, _)) in instruction.frames() {
                        code_by_line.entry(line).or_default().push((block, index));
                    }
                }
            }
        }
        Self {
            has_obscure_record: (dump.blocks.iter().flatten()).any(|it| it.is_obscure_record()),
            graph: Graph::new(&dump.successors),
            dump,
            code_by_line,
            records,
        }
    }

    /// Also gives the instruction numbers on which a good verdict depends.
    pub fn judge(&self, subject: &Subject, numbering: &Numbering) -> (Judgement, Vec<u32>) {
        let judge = |site| self.judge_at(site, &self.records_of(subject, site), numbering);
        let judged: Vec<_> = (self.sites(&subject.place).into_iter())
            .map(|site| (site, judge(site)))
            .collect();
        let Some((site, (verdict, reaching))) = judged
            .iter()
            .min_by_key(|(_, (verdict, _))| verdict.is_good())
            .filter(|_| !self.has_obscure_record)
        else {
            return (Verdict::Unknown.into(), Vec::new());
        };
        let references = |records: &[Position]| -> Vec<u32> {
            records
                .iter()
                .flat_map(|&at| self.at(at).references())
                .collect()
        };
        let definitions = (references(reaching).into_iter())
            .flat_map(|number| numbering.successors(number))
            .filter_map(|number| self.dump.numbers.get(&number));
        let shown: BTreeSet<_> = definitions.chain(reaching).chain([site]).copied().collect();
        let evidence = (shown.into_iter())
            .take(MAX_EVIDENCE)
            .map(|at| show(self.at(at)))
            .collect();
        let needed = judged
            .iter()
            .flat_map(|(_, (_, records))| references(records))
            .collect();
        (
            Judgement {
                verdict: *verdict,
                evidence,
            },
            needed,
        )
    }

    fn judge_at(
        &self,
        site: Position,
        records: &[Position],
        numbering: &Numbering,
    ) -> (Verdict, Vec<Position>) {
        let paths = self.reaching(site, records);
        let reaching: Vec<_> = paths.iter().flatten().copied().collect();
        let any = |test: &dyn Fn(Instruction) -> bool| reaching.iter().any(|&at| test(self.at(at)));
        let loss = if records.is_empty() {
            Loss::NoRecord
        } else if reaching.is_empty() {
            return (Verdict::Lost(Loss::NotReached), records.to_vec());
        } else if any(&is_killed) {
            Loss::Killed
        } else if any(&|record| {
            record
                .references()
                .any(|n| !numbering.exists(n, &self.dump))
        }) {
            Loss::Dangling
        } else if paths.contains(&None) {
            Loss::SomePaths
        } else {
            return (Verdict::Described, reaching);
        };
        (Verdict::Lost(loss), reaching)
    }

    fn reaching(&self, (block, index): Position, records: &[Position]) -> Vec<Option<Position>> {
        let last_before = |block, index| {
            records
                .iter()
                .rfind(|at| at.0 == block && at.1 < index)
                .copied()
        };
        match last_before(block, index) {
            Some(record) => vec![Some(record)],
            None => self
                .graph
                .reaching(block, |earlier| last_before(earlier, usize::MAX)),
        }
    }

    /// For the code after `livedebugvalues`: follows the nearest location in a register towards
    /// the stop, as far as the instruction that overwrites it.
    pub fn overwrite(
        &self,
        subject: &Subject,
        target: &Target,
    ) -> Option<(Overwrite, Vec<String>)> {
        let site = *self.sites(&subject.place).first()?;
        let in_register = |at: &Position| {
            let record = self.at(*at);
            let is_entry_value = record.code.contains("DW_OP_LLVM_entry_value");
            record.operands().find(|name| {
                !is_entry_value
                    && name
                        .strip_prefix('$')
                        .is_some_and(|name| target.register(name.as_bytes()).is_some())
            })
        };
        let records: Vec<_> = self
            .records_of(subject, site)
            .into_iter()
            .filter(|at| in_register(at).is_some())
            .collect();
        // Backwards and breadth first, noting for each block the next one on the way to the stop.
        let (mut queue, mut onward) = (VecDeque::from([site]), HashMap::new());
        let record = loop {
            let (block, end) = queue.pop_front()?;
            if let Some(&record) = records.iter().rfind(|at| at.0 == block && at.1 < end) {
                break record;
            }
            for &earlier in &self.graph.predecessors[block] {
                if earlier != site.0 && onward.try_insert(earlier, block).is_ok() {
                    queue.push_back((earlier, usize::MAX));
                }
            }
        };
        let register = in_register(&record)?;
        let path = std::iter::successors(Some(record.0), |block| onward.get(block).copied());
        let positions = path
            .flat_map(|block| (0..self.dump.blocks[block].len()).map(move |index| (block, index)));
        let mut between = positions
            .skip(record.1)
            .take_while(|&at| at != site)
            .map(|at| self.at(at));
        let culprit = between.find(|&instruction| overwrites(instruction, register, target))?;
        let mut frames: Vec<_> = culprit.frames().collect();
        frames.truncate(frames.len().saturating_sub(subject.place.calls.len()));
        let overwrite = Overwrite {
            instruction: shorten(culprit.code.split(", debug-instr-number").next()?),
            register: register.trim_start_matches('$').to_owned(),
            line: frames
                .last()
                .map(|frame| frame.1.0)
                .filter(|&line| line != 0),
        };
        Some((
            overwrite,
            [self.at(record), culprit, self.at(site)].map(show).into(),
        ))
    }

    /// For the code after `livedebugvalues`, which repeats each location in each block.
    pub fn has_location(&self, subject: &Subject) -> bool {
        self.sites(&subject.place).iter().all(|&(block, index)| {
            let records = self.records_of(subject, (block, index));
            let last = records.iter().rfind(|at| at.0 == block && at.1 < index);
            last.is_some_and(|&at| !is_killed(self.at(at)))
        })
    }

    /// Where the line can start.
    fn sites(&self, place: &Place) -> Vec<Position> {
        let mut points = Vec::new();
        let mut fit = |at: Position| {
            let instruction = self.at(at);
            points.clear();
            points.extend(instruction.frames().map(|frame| frame.1));
            let is_jump = matches!(instruction.opcode(), "JMP_1" | "B");
            let (fit, _) = place.fit(&points, place.calls.len(), is_jump)?;
            instruction.is_code().then_some((fit, at))
        };
        let code = self
            .code_by_line
            .get(&place.point.0)
            .into_iter()
            .flatten()
            .copied();
        let fitting: Vec<_> = code.filter_map(&mut fit).collect();
        let best = fitting.iter().map(|entry| entry.0).max();
        let by_block: HashMap<_, _> = (fitting.iter().rev().filter(|entry| Some(entry.0) == best))
            .map(|entry| entry.1)
            .collect();
        let first = self
            .graph
            .first_among(|block| by_block.contains_key(&block));
        first
            .into_iter()
            .map(|block| (block, by_block[&block]))
            .collect()
    }

    /// The records of the subject's bit, for the copy of the variable that a site sees.
    fn records_of(&self, subject: &Subject, site: Position) -> Vec<Position> {
        let mut calls: Vec<_> = self.at(site).frames().map(|frame| frame.1).collect();
        calls.drain(..calls.len() - subject.place.calls.len());
        let is_ours = |record: Instruction| {
            record.covers(subject.bit)
                && (record.frames().skip(1).map(|frame| frame.1)).eq(calls.iter().copied())
        };
        let named = self
            .records
            .get(&(subject.name.as_str(), subject.declared_line));
        (named.into_iter().flatten().copied())
            .filter(|&at| is_ours(self.at(at)))
            .collect()
    }

    fn at(&self, (block, index): Position) -> Instruction<'t> {
        self.dump.blocks[block][index]
    }
}

fn is_killed(record: Instruction) -> bool {
    record.operands().any(|operand| operand.ends_with("$noreg"))
}

fn overwrites(instruction: Instruction, register: &str, target: &Target) -> bool {
    let named = |word: &str| {
        target.register(
            word.trim_end_matches(',')
                .strip_prefix('$')?
                .split('(')
                .next()?
                .as_bytes(),
        )
    };
    // A conditional tail call that was not taken has written nothing.
    let can_write = instruction.is_code() && !instruction.opcode().starts_with("TAILJMP");
    let Some(ours) = named(register).filter(|_| can_write) else {
        return false;
    };
    let mentions = |text: &str| {
        text.split(' ')
            .filter_map(named)
            .any(|other| other.overlaps(ours))
    };
    let code = instruction.code;
    let preserved = code
        .split_once("<regmask")
        .and_then(|(_, rest)| rest.split('>').next());
    code.split_once(" = ")
        .is_some_and(|(results, _)| mentions(results))
        || preserved.is_some_and(|mask| !mentions(mask))
        || code
            .split(", ")
            .any(|operand| operand.starts_with("implicit-def") && mentions(operand))
}

pub(crate) fn show(instruction: Instruction) -> String {
    let code = shorten(instruction.code);
    match instruction
        .frames()
        .next()
        .filter(|_| !instruction.is_debug())
    {
        Some((_, (line, _))) => format!("{code}  ; line {line}"),
        None => code,
    }
}

/// Leaves out the implicit operands and the register mask.
fn shorten(code: &str) -> String {
    let operands = code
        .split(", ")
        .filter(|part| !part.starts_with("implicit") && !part.starts_with("<regmask"));
    operands
        .collect::<Vec<_>>()
        .join(", ")
        .replace("renamable ", "")
        .replace("killed ", "")
}

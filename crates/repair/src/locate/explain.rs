//! Says why each location of a variable holds, or why there is none.

use dbgkeep_dwarf::edit::{LocationList, Variable};
use dbgkeep_ir::Id;
use hashbrown::HashMap;

use super::list::covering;
use super::variable::{Change, Decision};
use crate::analysis::Analysis;
use crate::check::{Moment, Proof, Relation};
use crate::expression;
use crate::ids::{AnyBlock, InstructionId};
use crate::machine::register_name;
use crate::passing::is_private_to_object;
use crate::report::{Explanation, Gap, Options, ProofStep, ProvedPart, Span, Verdict};
use crate::source::Part;
use crate::term::{Leaf, Term, Terms};

pub struct Explainer<'a> {
    analysis: &'a Analysis<'a>,
    variable: &'a Variable,
    verdicts: HashMap<(InstructionId, bool), Verdict>,
}

impl<'a> Explainer<'a> {
    /// `None` unless the variable is to be explained.
    pub fn new(analysis: &'a Analysis, variable: &'a Variable, options: &Options) -> Option<Self> {
        options.explains(&variable.name).then(|| Self {
            analysis,
            variable,
            verdicts: HashMap::new(),
        })
    }

    pub fn note(
        &mut self,
        terms: &Terms,
        relation: &Relation,
        moment: Moment,
        decision: &Decision,
    ) {
        let print = |term| print(terms, self.analysis, term);
        let proved = |(part, proof): &(Part, Proof)| {
            let steps = relation.steps_of(proof).into_iter().map(|fact| ProofStep {
                evidence: fact.reason.evidence,
                source: print(fact.source),
                machine: print(fact.machine),
                offset: self.analysis.offset_of(fact.reason.at),
            });
            let mut steps: Vec<_> = steps.collect();
            let mut seen = hashbrown::HashSet::new();
            steps.retain(|it| seen.insert((it.source.clone(), it.machine.clone())));
            ProvedPart {
                offset_bytes: part.offset,
                value: print(part.value),
                formula: print(proof.formula()),
                rests_on: proof.rests_on(),
                steps,
            }
        };
        let verdict = match decision {
            Decision::Keep(true) => Verdict::Confirmed,
            Decision::Keep(false) => Verdict::Kept,
            Decision::Missing(gap) => Verdict::Missing(*gap),
            Decision::Change {
                change: Change::Withdrawn,
                proofs,
                ..
            } if proofs.is_empty() => Verdict::Refuted,
            Decision::Change { proofs, .. } => Verdict::Proved(proofs.iter().map(proved).collect()),
        };
        self.verdicts
            .insert((moment.instruction, moment.is_during_call), verdict);
    }

    pub fn finish(mut self, relation: &Relation, list: &LocationList) -> Explanation {
        let (analysis, variable) = (self.analysis, self.variable);
        let (code, mut explanation) =
            (analysis.code, Explanation::new(analysis.function, variable));
        let ranges = analysis.function.scopes[variable.scope].ranges.iter();
        for id in ranges
            .flat_map(|it| code.instructions_at(it))
            .filter(|&it| analysis.step(it).is_some())
        {
            let (instruction, start) = (&code.instructions[id], analysis.offset_of(id));
            let end = instruction.end() - code.range.start;
            let split = end - u64::from(instruction.is_call());
            for (offsets, is_during_call) in [(start..split, false), (split..end, true)] {
                let verdict = self
                    .verdicts
                    .remove(&(id, is_during_call))
                    .unwrap_or_else(|| {
                        match expression::location_at(variable, instruction.address()) {
                            Some(_) => Verdict::Kept,
                            None if relation.standings[id].points.is_empty() => {
                                Verdict::Missing(Gap::NoPosition)
                            }
                            None => Verdict::Missing(Gap::NoValue),
                        }
                    });
                let address = code.range.start + offsets.start;
                let verdict = match verdict {
                    Verdict::Missing(_) if covering(list, &(address..address + 1)).is_some() => {
                        Verdict::ImplicitPointer
                    }
                    Verdict::Kept if covering(list, &(address..address + 1)).is_none() => {
                        Verdict::Missing(Gap::Unrelated)
                    }
                    other => other,
                };
                let line = analysis.positions.of_instruction[id].map(|it| it.line.number);
                explanation.push(Span {
                    offsets,
                    lines: line.into_iter().collect(),
                    verdict,
                });
            }
        }
        explanation
    }
}

pub fn block_name(analysis: &Analysis, block: AnyBlock) -> String {
    match block {
        AnyBlock::Source(node) => format!("n{}", node.index()),
        AnyBlock::Machine(block) => {
            let first = analysis.code.instructions_in(block).next();
            format!("+{:#x}", first.map_or(0, |it| analysis.offset_of(it)))
        }
    }
}

pub fn print(terms: &Terms, analysis: &Analysis, term: Term) -> String {
    let (program, text) = (analysis.program, |name: &[u8]| {
        String::from_utf8_lossy(name).into_owned()
    });
    let (elf, source) = (program.object.elf, analysis.source.as_ref().ok());
    let object = |base: Term| source.and_then(|it| it.variables.name_at(base)).map(text);
    let name = |leaf| match leaf {
        Leaf::Section(section) => elf
            .sections
            .get(section)
            .map_or("image".into(), |it| text(&it.name)),
        Leaf::Pooled(start) => format!("constant({:#x})", start.offset),
        Leaf::Symbol(symbol) => format!("&{}", text(&elf.symbols[symbol].name)),
        Leaf::Frame => "cfa".into(),
        Leaf::Entry(number) if is_private_to_object(number, false) => {
            format!("removed{number}@entry")
        }
        Leaf::Entry(register) => format!("{}@entry", register_name(register)),
        Leaf::Passed(offset) => format!("[cfa + {offset}]@entry"),
        Leaf::Result { instruction, slot } => {
            let what = if slot < 64 {
                register_name(slot)
            } else {
                "memory".into()
            };
            format!("{what}@+{:#x}", analysis.offset_of(instruction))
        }
        Leaf::Join {
            block,
            base,
            offset,
            ..
        } => {
            let place = match (terms.as_leaf(base), object(base)) {
                (Some(Leaf::Registers), _) => register_name((offset / 8) as u8),
                (Some(Leaf::Frame), _) => format!("[cfa - {}]", offset.wrapping_neg()),
                (_, Some(name)) if offset == 0 => name,
                (_, name) => format!("{}.{offset}", name.unwrap_or("phi".into())),
            };
            format!("{place}@{}", block_name(analysis, block))
        }
        Leaf::Iterations(header) => format!("iterations@{}", block_name(analysis, header)),
        Leaf::Register(register) => register_name(register),
        Leaf::Argument(number) => format!("argument{number}"),
        Leaf::ArgumentWord { argument, word } => format!("argument{argument}.{}", word * 8),
        Leaf::Object(id) => format!("&object{}", id.index()),
        Leaf::Global(global) => format!("&{}", text(program.module.global_name(global))),
        Leaf::Value {
            frame,
            instruction,
            field,
        } => {
            let place = source.and_then(|it| it.variables.line_of(frame, instruction));
            let (line, column) = place.unwrap_or_default();
            format!(
                "value{}@{line}:{column}",
                if field == 0 {
                    String::new()
                } else {
                    format!(".{field}")
                }
            )
        }
        Leaf::Registers | Leaf::Values(_) => String::new(),
    };
    terms.print(term, &name)
}

//! Finds a formula for a value that the checker accepts.

use std::ops::Range;

use dbgkeep_dwarf::edit::Expression;
use hashbrown::{HashMap, HashSet};

use super::emit;
use super::solve::{self, Formula};
use crate::analysis::Analysis;
use crate::check::{Moment, Prefer, Proof, Relation, Residences, Restated, SharedMemory, Target};
use crate::flow::{Place, State};
use crate::ids::InstructionId;
use crate::machine::Link;
use crate::passing::for_inlined_code;
use crate::position::Context;
use crate::report::Gap;
use crate::term::{Leaf, Term, Terms};

/// How long a chain of pointers is followed.
const MAX_INDIRECTIONS: u32 = 3;

pub struct Finder<'r, 'a> {
    pub terms: &'r mut Terms,
    pub analysis: &'a Analysis<'a>,
    /// `None` for a function without a source.
    pub relation: Option<&'r Relation<'a>>,
    memory: Option<SharedMemory<'r, 'a>>,
    /// Made when a variable first needs it.
    residences: Option<Residences<'r, 'a>>,
    /// The addresses that debug info may name: the code names them too, so the linker keeps them.
    nameable: HashSet<Leaf>,
    /// The latest answer for each target, with the instruction at which it was sought. Keeping a
    /// formula while it holds makes for long ranges.
    memo: HashMap<(Term, bool), (InstructionId, Option<Formula>)>,
}

pub fn needs_entry_value(terms: &Terms, proof: &Proof) -> bool {
    terms.has_leaf(proof.formula(), |leaf| matches!(leaf, Leaf::Entry(_)))
}

impl<'r, 'a> Finder<'r, 'a> {
    pub fn new(
        terms: &'r mut Terms,
        analysis: &'a Analysis,
        relation: Option<&'r Relation<'a>>,
    ) -> Self {
        let links = analysis
            .code
            .instructions
            .values()
            .iter()
            .flat_map(|it| it.links());
        // An index must list each variable whose location names an address, and we add no names to it.
        let has_name_index = analysis.program.object.elf.has_name_index();
        let nameable = links
            .filter(|_| !has_name_index)
            .filter_map(|link| match link {
                Link::Defined(address)
                    if analysis.program.object.is_never_folded(address.section) =>
                {
                    Some(Leaf::Section(address.section))
                }
                Link::Pooled { start, .. } => Some(Leaf::Pooled(start)),
                _ => None,
            });
        Self {
            memory: relation.map(|it| SharedMemory::new(terms, it)),
            residences: None,
            terms,
            analysis,
            relation,
            nameable: nameable.collect(),
            memo: HashMap::new(),
        }
    }

    /// Starts on another variable.
    pub fn reset(&mut self) {
        self.memo.clear();
    }

    pub fn state(&self, moment: Moment) -> &'a State {
        let step = (self.analysis.step(moment.instruction))
            .expect("only instructions that are reached have moments");
        if moment.is_during_call {
            &step.after
        } else {
            &step.before
        }
    }

    /// The machine terms that a value is proved to equal.
    pub fn targets(&mut self, id: InstructionId, value: Restated) -> Vec<Target> {
        let Some(relation) = self.relation else {
            return Vec::new();
        };
        let Some(first) = relation.target(self.terms, id, value, Prefer::Whole) else {
            return Vec::new();
        };
        let is_compound = self.terms.as_leaf(value.term()).is_none();
        let second = is_compound
            .then(|| relation.target(self.terms, id, value, Prefer::Parts))
            .flatten();
        let second = second.filter(|it| it.term() != first.term());
        [first].into_iter().chain(second).collect()
    }

    /// Tries the value as it is, then as the path to here restates it, then as memory still holds it.
    pub fn find(&mut self, moment: Moment, value: Term) -> Result<Proof, Gap> {
        let (value, relation) = (Restated::new(value), self.relation.ok_or(Gap::Unrelated)?);
        self.find_as(moment, value).or_else(|gap| {
            let on_path = relation.on_its_path(self.terms, moment.instruction, value);
            (on_path.and_then(|it| self.find_as(moment, it).ok()))
                .or_else(|| self.find_in_memory(moment, value))
                .ok_or(gap)
        })
    }

    /// An entry value comes last, since a debugger can read it only if the caller's call site has it.
    pub fn find_as(&mut self, moment: Moment, value: Restated) -> Result<Proof, Gap> {
        let mut best = Err(Gap::Unrelated);
        for target in self.targets(moment.instruction, value) {
            let state = self.state(moment);
            let formula = self.remembered(moment, target.term());
            match formula.and_then(|it| target.accept(self.terms, state, moment.is_during_call, it))
            {
                Some(proof) if !needs_entry_value(self.terms, &proof) => return Ok(proof),
                found => best = best.or(found.ok_or(Gap::Overwritten)),
            }
        }
        best
    }

    /// The address of a variable in memory that others can reach, and its bytes that are current there.
    pub fn find_home(
        &mut self,
        moment: Moment,
        home: Place,
        size_bytes: i64,
    ) -> Option<(Proof, Vec<Range<i64>>)> {
        let memory = self.memory.as_ref()?;
        let residences =
            (self.residences).get_or_insert_with(|| Residences::new(self.terms, memory));
        let (address, current) =
            residences.current(self.terms, memory, moment, (home, size_bytes))?;
        (!current.is_empty()).then(|| Some((self.find_as(moment, address).ok()?, current)))?
    }

    /// Whether a value is a pointer behind which the source has something that the code has not.
    pub fn leads_to_stale_memory(
        &mut self,
        moment: Moment,
        value: Term,
        pointee_bytes: Option<i64>,
    ) -> bool {
        let place = Place::of(self.terms, value);
        let is_pointer = self.terms.bits(value) == 64
            && matches!(
                self.terms.as_leaf(place.base),
                Some(Leaf::Object(_) | Leaf::Argument(_))
            );
        self.memory
            .as_ref()
            .filter(|_| is_pointer)
            .is_some_and(|memory| {
                let residences =
                    (self.residences).get_or_insert_with(|| Residences::new(self.terms, memory));
                residences.is_stale(self.terms, memory, moment.instruction, place, pointee_bytes)
            })
    }

    fn find_in_memory(&mut self, moment: Moment, value: Restated) -> Option<Proof> {
        let mut form = value;
        for _ in 0..MAX_INDIRECTIONS {
            let (mut leaves, before) = (Vec::new(), form.term());
            self.terms.each_leaf(before, &mut |leaf| leaves.push(leaf));
            for leaf in leaves {
                if let Some(reread) = self.memory.as_ref()?.reread(self.terms, moment, form, leaf) {
                    let loaded = self.analysis.source.as_ref().ok()?.memory.origins[&leaf].1;
                    form = if self.find_as(moment, Restated::new(loaded)).is_ok() {
                        form
                    } else {
                        reread
                    };
                }
            }
            if form.term() == before {
                break;
            }
        }
        (form.term() != value.term()).then(|| self.find_as(moment, form).ok())?
    }

    pub fn solve(&mut self, state: &State, target: Term) -> Option<Formula> {
        solve::solve(self.terms, state, target, &|leaf| {
            self.nameable.contains(&leaf)
        })
    }

    fn remembered(&mut self, moment: Moment, target: Term) -> Option<Term> {
        let (id, state) = (moment.instruction, self.state(moment));
        // Only a load or a call can bring back what the machine did not hold at the instruction before.
        let previous = (self.analysis.code.before(id).next()).filter(|&it| {
            self.analysis
                .step(it)
                .is_some_and(|it| it.load.is_none() && it.target.is_none())
        });
        let key = (target, moment.is_during_call);
        let lasting = self.memo.get(&(target, false)).and_then(|it| it.1.as_ref());
        let lasting = lasting.filter(|it| {
            it.holds_in(state) && (previous.is_some() || !it.needs_entry_value(self.terms))
        });
        let found = match (lasting, self.memo.get(&key)) {
            (Some(formula), _) => Some(formula.clone()),
            (_, Some(&(at, None))) if Some(at) == previous => None,
            _ => self.solve(state, target),
        };
        let term = found.as_ref().map(|it| it.term);
        self.memo.insert(key, (id, found));
        term
    }

    /// In inlined code, asks for the entry values that are meant for it. Those read the caller's
    /// registers from where the prologue has saved them.
    pub fn readable(&mut self, proof: &Proof, id: InstructionId, context: Context) -> Option<Term> {
        let (mut formula, mut leaves) = (proof.formula(), Vec::new());
        if context != Context::FUNCTION {
            self.terms.each_leaf(formula, &mut |leaf| leaves.push(leaf));
        }
        for leaf in leaves {
            if let Leaf::Entry(register) = leaf
                && let Some(number) = for_inlined_code(register)
            {
                self.analysis.machine.has_frame[id].then_some(())?;
                let [old, new] = [leaf, Leaf::Entry(number)].map(|it| self.terms.leaf(it));
                formula = self.terms.replace(formula, old, new);
            }
        }
        Some(formula)
    }

    pub fn location(
        &mut self,
        proof: &Proof,
        id: InstructionId,
        context: Context,
    ) -> Option<Expression> {
        let formula = self.readable(proof, id, context)?;
        emit::location(self.terms, formula, emit::anchor(self.analysis.code, id))
    }
}

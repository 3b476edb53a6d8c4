//! What the source says a variable is at each instruction of its scope.

use std::rc::Rc;

use dbgkeep_dwarf::edit::{ScopeId, Variable};
use dbgkeep_ir::{Id, IdMap};
use hashbrown::HashMap;

use crate::analysis::Analysis;
use crate::check::Relation;
use crate::ids::InstructionId;
use crate::source::{Nesting, Source, View};
use crate::term::{Leaf, Term, Terms};

/// A scope of so many instructions is gone through whole. In a larger one a variable is visited only
/// where the source has a value for it, which holds of a bounded number at each instruction.
const SMALL_SCOPE: usize = 256;
/// So many variables of a large scope are also visited where an instruction has no position.
const MAX_UNPLACED_VARIABLES: usize = 64;
/// Some variables have values of which the states say nothing. So many of them are visited at an
/// average instruction.
const VISITS_FOR_EACH_INSTRUCTION: usize = 128;

/// In the order of the instructions.
pub type Views = Vec<(InstructionId, Rc<View>)>;

pub struct Viewer<'r, 'a> {
    analysis: &'a Analysis<'a>,
    source: &'a Source<'a>,
    relation: &'r Relation<'a>,
    /// By an object's address: the instructions at which it has a value.
    present: HashMap<Term, Vec<InstructionId>>,
    unplaced: Vec<InstructionId>,
    /// How many variables of each scope have been viewed.
    counts: IdMap<ScopeId, usize>,
    /// How many more instructions of large scopes may be gone through.
    budget: usize,
    namesakes: HashMap<(&'a [u8], u32, crate::position::Context), Vec<ScopeId>>,
}

pub fn view_at(views: &Views, id: InstructionId) -> Option<&View> {
    Some(&views[views.binary_search_by_key(&id, |it| it.0).ok()?].1)
}

impl<'r, 'a> Viewer<'r, 'a> {
    pub fn new(analysis: &'a Analysis, source: &'a Source, relation: &'r Relation<'a>) -> Self {
        let (mut present, mut unplaced) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        let is_large = analysis.code.instructions.len() > SMALL_SCOPE;
        for id in analysis.code.instructions.ids().filter(|_| is_large) {
            let Some(point) = relation.points(id).next() else {
                unplaced.push(id);
                continue;
            };
            for cells in point
                .state
                .cells()
                .chunk_by(|left, right| left.place.base == right.place.base)
            {
                present.entry(cells[0].place.base).or_default().push(id);
            }
        }
        let mut namesakes = HashMap::<_, Vec<_>>::new();
        for variable in &analysis.function.variables {
            let context = analysis.positions.of_scope[variable.scope];
            namesakes
                .entry((&variable.name[..], variable.line, context))
                .or_default()
                .push(variable.scope);
        }
        Self {
            analysis,
            source,
            relation,
            present,
            unplaced,
            counts: IdMap::filled(analysis.function.scopes.len(), 0),
            namesakes,
            budget: analysis.code.instructions.len() * VISITS_FOR_EACH_INSTRUCTION,
        }
    }

    /// What a variable is wherever it has a value, if the source gives it only one.
    pub fn lasting(&self, terms: &mut Terms, variable: &Variable) -> Option<View> {
        let declared = crate::only::only(self.analysis.declared(variable).iter())?;
        let view =
            (self.source.variables).view_in(terms, declared, |_| self.source.lasting.clone());
        view.filter(|it| !it.parts.is_empty())
    }

    /// `lasting` is from [`Self::lasting`].
    pub fn views(
        &mut self,
        terms: &mut Terms,
        variable: &'a Variable,
        lasting: Option<View>,
    ) -> Views {
        let (declared, variables) = (self.analysis.declared(variable), &self.source.variables);
        let (lasting, mut views) = (lasting.map(Rc::new), Views::new());
        let mut previous: Option<(InstructionId, Option<Nesting>, Option<Rc<View>>)> = None;
        for id in self.instructions(terms, variable) {
            let points = &self.relation.standings[id].points;
            let nesting = (declared.len() > 1)
                .then(|| self.nesting(variable, id))
                .flatten();
            let view = match previous.take() {
                _ if points.is_empty() => lasting.clone(),
                Some((other, same, view))
                    if self.relation.standings[other].points == *points && same == nesting =>
                {
                    view
                }
                _ => match (
                    variables.view(
                        terms,
                        declared,
                        nesting,
                        (&self.source.points, points),
                        |point, base| self.source.memory_at(point, base),
                    ),
                    views.last(),
                ) {
                    (Some(view), Some(last)) if *last.1 == view => Some(last.1.clone()),
                    (view, _) => view.map(Rc::new),
                },
            };
            views.extend(view.clone().map(|it| (id, it)));
            previous = Some((id, nesting, view));
        }
        views
    }

    /// Those of its scope at which a variable may have a value.
    fn instructions(&mut self, terms: &Terms, variable: &Variable) -> Vec<InstructionId> {
        let (code, declared) = (self.analysis.code, self.analysis.declared(variable));
        let ranges = &self.analysis.function.scopes[variable.scope].ranges;
        let scope = || {
            ranges
                .iter()
                .filter(|it| !it.is_empty())
                .flat_map(|it| code.instructions_at(it))
        };
        let addresses: Vec<_> = declared.iter().flat_map(|it| it.addresses()).collect();
        let is_object = |&it: &Term| matches!(terms.as_leaf(it), Some(Leaf::Object(_)));
        let size: usize = ranges.iter().map(|it| code.instructions_at(it).len()).sum();
        let mut found: Vec<_> = match size > SMALL_SCOPE {
            _ if addresses.is_empty() => Vec::new(),
            true if addresses.iter().all(is_object)
                && !self.may_go_through(terms, &addresses, size) =>
            {
                self.counts[variable.scope] += 1;
                let unplaced = Some(&self.unplaced)
                    .filter(|_| self.counts[variable.scope] <= MAX_UNPLACED_VARIABLES);
                let present = addresses.iter().filter_map(|it| self.present.get(it));
                let is_in_scope = |&id: &InstructionId| {
                    ranges
                        .iter()
                        .any(|it| it.contains(&code.instructions[id].address()))
                };
                present
                    .chain(unplaced)
                    .flatten()
                    .copied()
                    .filter(is_in_scope)
                    .collect()
            }
            _ => scope().collect(),
        };
        found.retain(|&it| self.analysis.step(it).is_some());
        found.sort_unstable_by_key(|it| it.index());
        found.dedup();
        found
    }

    /// Whether a variable needs all of a scope of `size` instructions, and can have it.
    fn may_go_through(&mut self, terms: &Terms, addresses: &[Term], size: usize) -> bool {
        let source = self.source;
        let is_wanted = (addresses.iter())
            .any(|&it| !source.memory.is_private(terms, it) || source.has_single_writes(it));
        let rest = self.budget.checked_sub(size).filter(|_| is_wanted);
        self.budget = rest.unwrap_or(self.budget);
        rest.is_some()
    }

    /// Where a variable comes among those of its name and line that are in scope together.
    fn nesting(&self, variable: &Variable, id: InstructionId) -> Option<Nesting> {
        let Analysis {
            function,
            positions,
            code,
            ..
        } = self.analysis;
        let address = code.instructions[id].address();
        let all = &self.namesakes[&(
            &variable.name[..],
            variable.line,
            positions.of_scope[variable.scope],
        )];
        let covers = |scope: &ScopeId| {
            function.scopes[*scope]
                .ranges
                .iter()
                .any(|it| it.contains(&address))
        };
        let mut scopes: Vec<_> = all.iter().copied().filter(covers).collect();
        let count = scopes.len();
        scopes.sort_unstable();
        scopes.dedup();
        (scopes.len() == count).then_some(Nesting {
            count,
            outer: scopes.iter().position(|&it| it == variable.scope)?,
        })
    }
}

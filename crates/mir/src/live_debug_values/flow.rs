//! The dataflow: what is so at the end of each block, on every path that gets there.
//!
//! A predecessor that has not been visited counts as agreeing with everything, so a value that a
//! loop only shuffles about survives it. States only shrink, so the iteration ends.

use std::borrow::Cow;

use hashbrown::HashMap;

use super::events::Action;
use super::machine::{Machine, Value};
use super::places::{Home, Place};
use super::problem::Problem;
use super::records::{Record, Source};

/// What is known between blocks. Equal knowledge gives equal states.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct State {
    /// Each place that holds what a lower one does, with the lowest such, in order.
    copies: Vec<(Place, Place)>,
    /// In order of cell. A value is named by the lowest place that holds it.
    pub cells: Vec<(u32, Binding<Place>)>,
}

/// What a cell holds, and for a piece's cell, by which formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Binding<V> {
    pub formula: u32,
    pub content: Content<V>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content<V> {
    Held(V),
    /// The formula has no tracked term.
    Nothing,
    /// The value of this cell, whose instruction has not run yet.
    Awaited(u32),
}

impl<V> Binding<V> {
    #[inline]
    fn map<W>(self, convert: impl FnOnce(V) -> Option<W>) -> Option<Binding<W>> {
        let content = match self.content {
            Content::Held(value) => Content::Held(convert(value)?),
            Content::Nothing => Content::Nothing,
            Content::Awaited(cell) => Content::Awaited(cell),
        };
        Some(Binding {
            formula: self.formula,
            content,
        })
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Exits {
    normal: State,
    thrown: Option<State>,
}

pub(super) struct Solution {
    at_entry: State,
    exits: Vec<Option<Exits>>,
}

/// Solves the problem. A piece's cell leaves a block only if `passes(block, piece)`.
/// `None` if the states together grow past the limit.
pub(super) fn solve(problem: &Problem, passes: impl Fn(usize, u32) -> bool) -> Option<Solution> {
    let exits = vec![None; problem.is_landing_pad.len()];
    let mut solution = Solution {
        at_entry: entry_state(problem),
        exits,
    };
    let mut walker = Walker::new(problem);
    let mut stored = 0;
    problem.cfg.settle(|block| {
        if stored > problem.most_locations {
            return false;
        }
        let incoming = solution.incoming(problem, block);
        walker.enter(&incoming);
        let rank = problem
            .cfg
            .rank(block)
            .expect("only reachable blocks are visited");
        let records = &problem.records;
        let is_needed = |cell: u32| {
            rank < records.horizons[cell as usize]
                && records
                    .piece_of(cell)
                    .is_none_or(|piece| passes(block, piece))
        };
        let mut thrown = None;
        for event in problem.events.of(block) {
            match event.action {
                Action::Throw
                    if problem
                        .cfg
                        .successors(block)
                        .iter()
                        .any(|&next| problem.is_landing_pad[next]) =>
                {
                    thrown = Some(walker.state(is_needed));
                }
                action => walker.apply(action),
            }
        }
        let normal = walker.state(is_needed);
        if solution.exits[block].is_none() {
            stored += normal.cells.len() + normal.copies.len();
        }
        let exits = Some(Exits { normal, thrown });
        let has_changed = exits != solution.exits[block];
        solution.exits[block] = exits;
        has_changed
    });
    (stored <= problem.most_locations).then_some(solution)
}

fn entry_state(problem: &Problem) -> State {
    let places = &problem.places;
    let entries = places.homes().filter_map(|(entry, home)| match home {
        Home::Entry(root) => Some((entry, places.of_root(root)?)),
        _ => None,
    });
    let lanes = problem.records.lanes.filter(|lane| lane.offset_bits() == 0);
    let copies = entries.flat_map(|(entry, now)| {
        lanes
            .iter()
            .map(move |lane| (entry.place(lane), now.place(lane)))
    });
    let opening = problem
        .records
        .opening
        .iter()
        .map(|&index| &problem.records.records[index]);
    let cell = |record: &Record| {
        let binding = Binding {
            formula: record.formula?,
            content: Content::Nothing,
        };
        Some((
            problem.records.pieces[record.piece as usize].cells.start,
            binding,
        ))
    };
    // Pieces are numbered as they first appear, so these are in order.
    State {
        copies: copies.collect(),
        cells: opening.filter_map(cell).collect(),
    }
}

impl Solution {
    /// What is so at the start of a block.
    pub fn incoming(&self, problem: &Problem, block: usize) -> Cow<'_, State> {
        let exits = problem
            .cfg
            .predecessors(block)
            .iter()
            .filter_map(|&from| self.exits[from].as_ref());
        let states = exits.map(|it| {
            it.thrown
                .as_ref()
                .filter(|_| problem.is_landing_pad[block])
                .unwrap_or(&it.normal)
        });
        let states = states
            .chain((block == 0).then_some(&self.at_entry))
            .map(Cow::Borrowed);
        states
            .reduce(|all, one| {
                if all == one {
                    all
                } else {
                    Cow::Owned(all.meet(&one))
                }
            })
            .unwrap_or_default()
    }
}

impl State {
    pub fn has(&self, cell: u32) -> bool {
        self.cells
            .binary_search_by_key(&cell, |&(cell, _)| cell)
            .is_ok()
    }

    /// What both states say. Places hold the same value afterwards if they do in each.
    fn meet(&self, other: &Self) -> Self {
        // For a value of this state and a different one of the other, the lowest place with both.
        let mut lowest: HashMap<(Place, Place), Place> = HashMap::new();
        let mut copies = Vec::new();
        let (mut ours, mut theirs) = (
            self.copies.iter().peekable(),
            other.copies.iter().peekable(),
        );
        while let Some(place) = [ours.peek(), theirs.peek()]
            .into_iter()
            .flatten()
            .map(|copy| copy.0)
            .min()
        {
            let [a, b] = [&mut ours, &mut theirs]
                .map(|side| side.next_if(|it| it.0 == place).map_or(place, |it| it.1));
            let first = if a == b {
                a
            } else {
                *lowest.entry((a, b)).or_insert(place)
            };
            if first != place {
                copies.push((place, first));
            }
        }

        let mut cells = Vec::with_capacity(self.cells.len().min(other.cells.len()));
        let mut theirs = other.cells.iter().peekable();
        for &(cell, ours) in &self.cells {
            while theirs.next_if(|next| next.0 < cell).is_some() {}
            let Some(&(_, theirs)) = theirs.next_if(|next| next.0 == cell) else {
                continue;
            };
            let joined = match theirs.content {
                _ if ours == theirs => Some(ours),
                Content::Held(b)
                    if ours.formula == theirs.formula
                        && matches!(ours.content, Content::Held(_)) =>
                {
                    ours.map(|a| lowest.get(&(a, b)).copied())
                }
                _ => None,
            };
            cells.extend(joined.map(|binding| (cell, binding)));
        }
        Self { copies, cells }
    }
}

/// Steps through one block at a time.
pub(super) struct Walker<'p> {
    problem: &'p Problem<'p>,
    pub machine: Machine,
    cells: Vec<Option<Binding<Value>>>,
    /// The cells that came into the block, in order, and those that have been set since.
    incoming: Vec<u32>,
    set: Vec<u32>,
}

impl<'p> Walker<'p> {
    pub fn new(problem: &'p Problem<'p>) -> Self {
        let machine = Machine::new(problem.places.container_count() as u32 * 16);
        let cells = vec![None; problem.records.horizons.len()];
        Self {
            problem,
            machine,
            cells,
            incoming: Vec::new(),
            set: Vec::new(),
        }
    }

    pub fn enter(&mut self, state: &State) {
        self.machine.rest();
        for cell in self.incoming.drain(..).chain(self.set.drain(..)) {
            self.cells[cell as usize] = None;
        }
        for &(place, lowest) in &state.copies {
            self.machine.copy(place, lowest);
        }
        for &(cell, binding) in &state.cells {
            self.cells[cell as usize] = binding.map(|place| Some(Value::at_start(place)));
            self.incoming.push(cell);
        }
    }

    #[inline]
    pub fn binding(&self, cell: u32) -> Option<Binding<Value>> {
        self.cells[cell as usize]
    }

    #[inline]
    pub fn apply(&mut self, action: Action) {
        let (problem, machine) = (self.problem, &mut self.machine);
        match action {
            Action::Copy { to, from } => machine.copy(to, from),
            Action::Write(container, lanes) => lanes
                .iter()
                .for_each(|lane| machine.lose(container.place(lane))),
            Action::WriteAnySlot => {
                problem
                    .places
                    .slots()
                    .for_each(|slot| self.apply(Action::Write(slot, problem.records.lanes)));
            }
            Action::Call(mask) => {
                for &(container, lanes) in &problem.events.masks[mask as usize] {
                    lanes
                        .iter()
                        .for_each(|lane| machine.lose(container.place(lane)));
                }
            }
            Action::Throw => {}
            Action::Define(id) => {
                let definition = &problem.records.definitions[id as usize];
                self.define(definition.cell, definition.place);
            }
            Action::Assign(id) => self.assign(&problem.records.records[id as usize]),
        }
    }

    fn bind(&mut self, cell: u32, formula: u32, content: Option<Content<Value>>) {
        self.cells[cell as usize] = content.map(|content| Binding { formula, content });
        self.set.extend(content.map(|_| cell));
    }

    fn define(&mut self, cell: u32, place: Option<Place>) {
        let content = place.map(|place| Content::Held(self.machine.read(place)));
        self.bind(cell, 0, content);
        for &waiter in self
            .problem
            .records
            .waiting
            .get(&cell)
            .into_iter()
            .flatten()
        {
            if let Some(binding) = self
                .binding(waiter)
                .filter(|it| it.content == Content::Awaited(cell))
            {
                self.bind(waiter, binding.formula, content);
            }
        }
    }

    fn assign(&mut self, record: &Record) {
        let pieces = &self.problem.records.pieces;
        let piece = &pieces[record.piece as usize];
        for ended in piece
            .overlaps
            .iter()
            .map(|&other| &pieces[other as usize])
            .chain([piece])
        {
            ended
                .cells
                .clone()
                .for_each(|cell| self.cells[cell as usize] = None);
        }
        let Some(formula) = record.formula else {
            return;
        };
        if record.sources.is_empty() {
            self.bind(piece.cells.start, formula, Some(Content::Nothing));
        }
        for (cell, source) in piece.cells.clone().zip(&record.sources) {
            let content = match *source {
                Source::Place(place) => Some(Content::Held(self.machine.read(place))),
                Source::Value {
                    cell,
                    is_early: true,
                } => Some(Content::Awaited(cell)),
                Source::Value { cell, .. } => self.binding(cell).map(|binding| binding.content),
            };
            self.bind(cell, formula, content);
        }
    }

    /// What is known now, of the cells that are needed and whose values are still somewhere.
    fn state(&mut self, is_needed: impl Fn(u32) -> bool) -> State {
        let copies = self.machine.copies();
        self.incoming.append(&mut self.set);
        // Most of it is in order already, which a stable sort notices.
        self.incoming.sort();
        self.incoming.dedup();
        let held = |&cell: &u32| {
            Some((
                cell,
                self.binding(cell)?
                    .map(|value| self.machine.any_place(value))?,
            ))
        };
        let cells = self
            .incoming
            .iter()
            .filter(|&&cell| is_needed(cell))
            .filter_map(held)
            .collect();
        State { copies, cells }
    }
}

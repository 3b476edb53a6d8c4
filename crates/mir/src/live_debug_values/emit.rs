//! Inserts a `DBG_VALUE` wherever the DWARF writer needs to be told where a piece is.
//!
//! The writer ends every range at the end of its block, and where a register that the range names
//! is defined. It does not see stores, nor what the prologue and epilogue do to the frame's registers.

use super::events::{Action, Event};
use super::find::Finder;
use super::flow::Solution;
use super::places::{Container, Home};
use super::problem::Problem;
use super::records::Record;
use super::render::{Location, Renderer, Spot};
use crate::frame::{Base, Bases};
use crate::{Instruction, MachineFunction};

/// `None`, with the function half done, if they are too many.
pub(super) fn insert_locations(
    function: &mut MachineFunction,
    problem: &Problem,
    solution: &Solution,
) -> Option<()> {
    let mut emitter = Emitter {
        finder: Finder::new(problem),
        function,
        problem,
        renderer: Renderer::default(),
        pieces: vec![Shown::default(); problem.records.pieces.len()],
        users: vec![Vec::new(); problem.places.container_count()],
        used: Vec::new(),
        disturbed: Vec::new(),
        block: 0,
        out: Vec::new(),
        room: problem.most_locations,
    };
    (0..emitter.function.blocks.len()).try_for_each(|block| emitter.block(block, solution))
}

/// What the DWARF writer was last told about a piece.
#[derive(Clone, Default)]
struct Shown {
    location: Option<Location>,
    /// Says `location`, if we made one that does.
    instruction: Option<Instruction>,
    /// The block in which its range is open.
    open_in: Option<usize>,
}

/// What happened to a piece during an instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Disturbance {
    /// What the writer was told is not true, or it was told nothing.
    Misstated,
    RegisterDefined,
    /// Its slot was written to, or the value that it waits for may have come.
    Possible,
}

struct Emitter<'a> {
    function: &'a mut MachineFunction,
    problem: &'a Problem<'a>,
    finder: Finder<'a>,
    renderer: Renderer,
    pieces: Vec<Shown>,
    /// For each container, the pieces that have been shown in it in this block.
    users: Vec<Vec<u32>>,
    used: Vec<Container>,
    disturbed: Vec<(u32, Disturbance)>,
    block: usize,
    out: Vec<Instruction>,
    /// For the instructions of this block and the later ones.
    room: usize,
}

impl Emitter<'_> {
    fn block(&mut self, block: usize, solution: &Solution) -> Option<()> {
        let (problem, decoder) = (self.problem, self.problem.decoder);
        let instructions = std::mem::take(&mut self.function.blocks[block].instructions);
        let incoming = solution.incoming(problem, block);
        self.block = block;
        self.out.clear();
        self.used
            .drain(..)
            .for_each(|container| self.users[container.index()].clear());
        self.finder.walker.enter(&incoming);
        self.finder.bases = problem.bases[block].at_entry;
        if instructions.iter().any(|it| !decoder.opcode(it).is_meta) {
            for piece in problem.pieces_in_scope(&incoming, block) {
                if let Some(location) = self.locate(piece, None) {
                    self.show(piece, location);
                }
            }
        }

        let (mut events, mut changes) =
            (problem.events.of(block), &problem.bases[block].changes[..]);
        let mut has_branched = false;
        for (index, instruction) in instructions.iter().enumerate() {
            let count = events
                .iter()
                .take_while(|event| event.index as usize == index)
                .count();
            let own = events.split_off(..count).unwrap_or_default();
            has_branched |= decoder.opcode(instruction).is_terminator;
            if let [
                Event {
                    action: Action::Call(mask),
                    ..
                },
                ..,
            ] = *own
                && !has_branched
                && !instruction.is_bundled()
            {
                self.leave_doomed_registers(mask);
            }
            self.room.checked_sub(self.out.len())?;
            self.out.push(*instruction);
            while let [(at, bases), rest @ ..] = changes
                && *at == index
            {
                self.change_bases(*bases);
                changes = rest;
            }
            own.iter().for_each(|event| self.apply(event.action));
            // Nothing may stand inside a bundle or after a branch.
            if !has_branched
                && !instructions
                    .get(index + 1)
                    .is_some_and(Instruction::is_bundled)
            {
                self.restate(instruction.is_bundled());
            }
        }
        self.disturbed.clear();
        self.function.blocks[block].instructions = self.out.clone();
        self.room = self.room.checked_sub(self.out.len())?;
        Some(())
    }

    fn locate(&self, piece: u32, avoiding_mask: Option<u32>) -> Option<Location> {
        self.finder.locate(
            piece,
            self.pieces[piece as usize].location.as_ref(),
            avoiding_mask,
        )
    }

    fn open_location(&self, piece: u32) -> Option<&Location> {
        let shown = &self.pieces[piece as usize];
        shown
            .location
            .as_ref()
            .filter(|_| shown.open_in == Some(self.block))
    }

    /// While a call runs, a debugger looks up the caller's variables at the call. So a piece moves
    /// to a place that survives the call before it, and not after.
    fn leave_doomed_registers(&mut self, mask: u32) {
        for &(container, _) in &self.problem.events.masks[mask as usize] {
            for index in 0..self.users[container.index()].len() {
                let piece = self.users[container.index()][index];
                let Some(old) = self.open_location(piece) else {
                    continue;
                };
                if let Some(new) = self.locate(piece, Some(mask)).filter(|new| new != old) {
                    self.show(piece, new);
                }
            }
        }
    }

    fn change_bases(&mut self, bases: Bases) {
        let old = std::mem::replace(&mut self.finder.bases, bases);
        for base in Base::ALL
            .into_iter()
            .filter(|&base| old.get(base) != bases.get(base))
        {
            self.disturb(self.problem.places.of_base(base));
        }
    }

    #[inline]
    fn apply(&mut self, action: Action) {
        let problem = self.problem;
        self.finder.walker.apply(action);
        match action {
            Action::Write(container, _) => self.disturb(container),
            Action::WriteAnySlot => problem.places.slots().for_each(|slot| self.disturb(slot)),
            Action::Call(mask) => problem.events.masks[mask as usize]
                .iter()
                .for_each(|it| self.disturb(it.0)),
            Action::Define(id) => {
                let waiters = problem
                    .records
                    .waiting
                    .get(&problem.records.definitions[id as usize].cell);
                let pieces = waiters
                    .into_iter()
                    .flatten()
                    .filter_map(|&cell| problem.records.piece_of(cell));
                self.disturbed
                    .extend(pieces.map(|piece| (piece, Disturbance::Possible)));
            }
            Action::Assign(id) => self.assign(&problem.records.records[id as usize]),
            Action::Copy { .. } | Action::Throw => {}
        }
    }

    #[inline]
    fn disturb(&mut self, container: Container) {
        if self.users[container.index()].is_empty() {
            return;
        }
        let is_register = matches!(self.problem.places.home(container), Home::Register(_));
        let how = if is_register {
            Disturbance::RegisterDefined
        } else {
            Disturbance::Possible
        };
        let mut users = std::mem::take(&mut self.users[container.index()]);
        for piece in users.drain(..) {
            if self
                .open_location(piece)
                .is_some_and(|it| self.problem.containers(it).any(|it| it == container))
            {
                self.disturbed.push((piece, how));
            }
        }
        self.users[container.index()] = users;
    }

    fn assign(&mut self, record: &Record) {
        for &ended in self.problem.records.pieces[record.piece as usize]
            .overlaps
            .iter()
            .chain([&record.piece])
        {
            self.pieces[ended as usize].open_in = None;
        }
        match self
            .finder
            .as_written(record)
            .filter(|_| !record.needs_restating)
        {
            Some(location) => self.open(record.piece, location),
            None if record.needs_restating || record.formula.is_some() => {
                self.disturbed.push((record.piece, Disturbance::Misstated));
            }
            None => {}
        }
    }

    /// Tells the writer about each piece that the last instruction or bundle disturbed.
    #[inline]
    fn restate(&mut self, is_bundle: bool) {
        if self.disturbed.is_empty() {
            return;
        }
        let mut disturbed = std::mem::take(&mut self.disturbed);
        disturbed.sort_unstable();
        disturbed.dedup_by_key(|(piece, _)| *piece);
        for (piece, how) in disturbed.drain(..) {
            let old = self.open_location(piece);
            match self.locate(piece, None) {
                Some(new) if how == Disturbance::Possible && old == Some(&new) => {
                    self.open(piece, new)
                }
                Some(new) => self.show(piece, new),
                None => {
                    let is_ended = how == Disturbance::RegisterDefined && !is_bundle;
                    let stays_open =
                        old.is_some_and(|old| !is_ended || self.problem.uses_frame_registers(old));
                    if stays_open || how == Disturbance::Misstated {
                        let unavailable =
                            self.renderer
                                .render(self.function, self.problem, piece, None);
                        self.out.push(unavailable);
                    }
                    self.pieces[piece as usize].open_in = None;
                }
            }
        }
        self.disturbed = disturbed;
    }

    fn show(&mut self, piece: u32, location: Location) {
        self.open(piece, location);
        let Shown {
            location,
            instruction,
            ..
        } = &mut self.pieces[piece as usize];
        let render = || {
            self.renderer
                .render(self.function, self.problem, piece, location.as_ref())
        };
        self.out.push(*instruction.get_or_insert_with(render));
    }

    fn open(&mut self, piece: u32, location: Location) {
        for container in self.problem.containers(&location) {
            let users = &mut self.users[container.index()];
            self.used.extend(users.is_empty().then_some(container));
            users.push(piece);
        }
        let shown = &mut self.pieces[piece as usize];
        shown.open_in = Some(self.block);
        if shown.location.as_ref() != Some(&location) {
            (shown.location, shown.instruction) = (Some(location), None);
        }
    }
}

impl Problem<'_> {
    /// The containers that a location reads.
    fn containers(&self, location: &Location) -> impl Iterator<Item = Container> {
        let of_spot = |spot: &Spot| match *spot {
            Spot::Constant => [None, None],
            Spot::Register(place) => [Some(place.container()), None],
            Spot::Slot(place, base, _) => {
                [Some(place.container()), Some(self.places.of_base(base))]
            }
            Spot::Address(base, _) => [Some(self.places.of_base(base)), None],
        };
        location.spots.iter().flat_map(of_spot).flatten()
    }

    fn uses_frame_registers(&self, location: &Location) -> bool {
        let frame = [Base::StackPointer, Base::FramePointer].map(|base| self.places.of_base(base));
        self.containers(location)
            .any(|container| frame.contains(&container))
    }
}

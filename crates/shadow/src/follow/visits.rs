//! The moments since the last landmark that an instruction of the code may stand for.
//!
//! The source has run ahead of the code, so it is run again from that landmark, on what it read then.

use dbgkeep_ir::Node;

use crate::code::Position;
use crate::run::{Pause, Run, World};

/// A segment is searched for so many steps.
const MAX_STEPS: u64 = 50_000_000;
/// For an instruction that has no line of the segment, so many moments are compared.
const MAX_UNPLACED: usize = 512;

/// A variable at one moment.
#[derive(Clone, PartialEq)]
pub enum Reading {
    /// Its function is not running.
    Absent,
    Unknown,
    Bytes(Vec<u8>),
}

pub struct Visits {
    /// How many steps the run has made when each starts.
    pub starts: Vec<u64>,
    /// They are of the instruction's own line, and not all that the segment has.
    pub is_placed: bool,
    /// The search came to the segment's end.
    pub is_complete: bool,
    /// For the first visits, the variables that are in scope at the instruction.
    pub readings: Vec<Vec<Reading>>,
    /// The visit that was chosen last. The code does not go back.
    pub latest: usize,
    origin: Run,
    cursor: Run,
}

impl Visits {
    /// `origin` is the run at the landmark, with all that was read since.
    pub fn find(world: &World, origin: Run, position: Option<Position>) -> Self {
        let mut run = origin.clone();
        // Each with whether it has the instruction's column.
        let (mut own, mut all): (Vec<(u64, bool)>, Vec<u64>) = Default::default();
        // The depth and the latest step of the visit that is under way.
        let (mut visit, mut line): (Option<(usize, usize)>, u32) = (None, 0);
        let is_complete = loop {
            let (frame, depth) = (run.top(), run.frames.len());
            let location = frame
                .current()
                .location
                .map(|it| frame.routine.module().node(it));
            if let Some(location) = location.filter(|it| it.line() != 0) {
                if std::mem::replace(&mut line, location.line()) != line
                    && all.len() <= MAX_UNPLACED
                {
                    all.push(run.steps);
                }
                let is_on_line = |it: Node| position.is_some_and(|own| own.line == it.line());
                visit = visit.filter(|&(own, step)| {
                    depth > own
                        || depth == own
                            && step < frame.step
                            && location.inlined_frames().any(is_on_line)
                });
                visit =
                    visit.map(|(own, step)| (own, if depth == own { frame.step } else { step }));
                let found = is_on_line(location)
                    .then(|| frame.position(location.id()))
                    .flatten();
                if let Some((found, wanted)) = found
                    .zip(position)
                    .filter(|it| it.0.context == it.1.context)
                {
                    if visit.is_none_or(|it| it.0 != depth) {
                        own.push((run.steps, false));
                        visit = Some((depth, frame.step));
                    }
                    own.last_mut()
                        .into_iter()
                        .for_each(|it| it.1 |= found.column == wanted.column);
                }
            }
            let steps = run.steps;
            match run.advance(world, steps + 1) {
                Pause::Limit if steps - origin.steps < MAX_STEPS => {}
                Pause::Line { .. } => run.skip(),
                pause => {
                    all.push(steps);
                    break !matches!(pause, Pause::Limit | Pause::Fork(_) | Pause::Stuck(_));
                }
            }
        };
        if own.iter().any(|it| it.1) {
            own.retain(|it| it.1);
        }
        let is_placed = !own.is_empty();
        if all.len() > MAX_UNPLACED || !is_complete {
            all.clear();
        }
        Self {
            starts: if is_placed {
                own.into_iter().map(|it| it.0).collect()
            } else {
                all
            },
            is_placed,
            is_complete,
            readings: Vec::new(),
            latest: 0,
            cursor: origin.clone(),
            origin,
        }
    }

    /// The run at the start of a visit.
    pub fn run_at(&mut self, world: &World, index: usize) -> &mut Run {
        if self.cursor.steps > self.starts[index] {
            self.cursor = self.origin.clone();
        }
        while let Pause::Line { .. } = self.cursor.advance(world, self.starts[index]) {
            self.cursor.skip();
        }
        &mut self.cursor
    }
}

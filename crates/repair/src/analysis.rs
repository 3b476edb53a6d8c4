//! Both sides of one function, each run by itself, before they are related.

use dbgkeep_dwarf::edit::{Function, Variable};
use dbgkeep_ir::GlobalId;
use hashbrown::HashSet;

use crate::ids::{InstructionId, PointId};
use crate::machine::{Code, Hints, Link, Machine, Sharing, Slot, Step};
use crate::position::{Line, Position, Positions};
use crate::program::Program;
use crate::report::Obstacle;
use crate::signature::Passing;
use crate::source::{Declared, Event, Point, Source, Traces};
use crate::term::{Leaf, Term, Terms};

/// So many words of the arguments on the stack are followed.
const MAX_PASSED_WORDS: u32 = 32;
/// A position that a macro gives to more points says too little to be worth comparing them.
pub const MAX_POINTS: usize = 200;

pub struct Analysis<'a> {
    pub program: &'a Program<'a>,
    pub function: &'a Function,
    /// `None` for a part of a coroutine, which has a source but neither its arguments nor its result.
    pub id: Option<GlobalId>,
    pub code: &'a Code,
    pub machine: Machine,
    pub positions: Positions<'a>,
    /// Without it, calls can still be described.
    pub source: Result<Source<'a>, Obstacle>,
}

impl<'a> Analysis<'a> {
    pub fn new(
        terms: &mut Terms,
        program: &'a Program<'a>,
        function: &'a Function,
        code: &'a Code,
    ) -> Result<Self, Obstacle> {
        let positions = Positions::new(program.unit, function, code);
        let id = program.source_of(function);
        let calls = (code.instructions.iter()).filter(|it| code.makes_call(it.0));
        let callees: HashSet<_> = calls.filter_map(|it| it.1.target()).collect();
        let traces = Traces {
            positions: &positions,
            has_call_to: &|it| program.link_of(it).is_some_and(|it| callees.contains(&it)),
        };
        let source = (id.or_else(|| program.source_of(program.ramp_of(function)?)))
            .ok_or(Obstacle::NoSource)
            .and_then(|id| Source::new(terms, program.module, id, traces));
        let signature = id.map_or(&[][..], |id| program.signature(id));
        let hints = hints(program, source.as_ref().ok(), (code, &positions), signature);
        let analysis = Self {
            program,
            function,
            id,
            code,
            machine: Machine::new(terms, code, &hints).ok_or(Obstacle::TooLarge)?,
            positions,
            source,
        };
        analysis.obstacle(terms).map_or(Ok(analysis), Err)
    }

    /// What would make even the machine's states untrue.
    fn obstacle(&self, terms: &mut Terms) -> Option<Obstacle> {
        let (program, own) = (self.program, Link::Defined(self.function.code.start));
        let may_jump_unseen = self.source.as_ref().map_or(true, |it| it.has_hidden_jumps);
        if may_jump_unseen && self.code.has_stray_blocks() {
            return Some(Obstacle::UnknownCode);
        }
        let calls = self
            .code
            .instructions
            .ids()
            .filter(|&it| self.code.is_call_or_tail_call(it));
        let callees: Vec<_> = calls.map(|it| self.callee(terms, it)).collect();
        if matches!(self.source, Err(Obstacle::ReturnsTwice))
            || callees
                .iter()
                .flatten()
                .any(|&it| program.object.returns_twice(it))
        {
            return Some(Obstacle::ReturnsTwice);
        }
        (callees
            .into_iter()
            .chain([Some(own)])
            .any(|it| program.may_be_unusual(it)))
        .then_some(Obstacle::CallingConvention)
    }

    /// `None` for an instruction that is never reached.
    pub fn step(&self, id: InstructionId) -> Option<&Step> {
        self.machine.steps[id].as_ref()
    }

    pub fn callee(&self, terms: &mut Terms, id: InstructionId) -> Option<Link> {
        Link::of(terms, self.step(id)?.target?)
    }

    /// The points of the source that have an instruction's position.
    pub fn points_at(&self, id: InstructionId) -> &[PointId] {
        let found = self
            .source
            .as_ref()
            .ok()
            .zip(self.positions.of_instruction[id]);
        let points = found.map(|(source, position)| source.at(position));
        points
            .filter(|it| it.len() <= MAX_POINTS)
            .unwrap_or_default()
    }

    /// Those of them that a call or a branch of the code can be.
    pub fn landmark_points(&self, id: InstructionId) -> impl Iterator<Item = &Point> {
        let is_in_cleanup = self.code.is_cleanup[self.code.block_of(id)];
        self.source.iter().flat_map(move |source| {
            let points = self.points_at(id).iter().map(|&it| &source.points[it]);
            points.filter(move |it| !source.is_on_other_path(it.node, is_in_cleanup))
        })
    }

    /// The declarations that a variable may have. Macros and shadowing can give several.
    pub fn declared(&self, variable: &Variable) -> &[Declared] {
        let line = Line {
            context: self.positions.of_scope[variable.scope],
            number: variable.line,
        };
        (self.source.as_ref()).map_or(&[], |it| it.variables.declared(line, &variable.name))
    }

    /// The source's argument that points at where the caller wants a large result.
    pub fn result_slot(&self, terms: &mut Terms) -> Option<Term> {
        let module = self.program.module;
        let attributes = &module.global(self.id?).as_function()?.attributes;
        (module.has_attribute(attributes.parameter(0), "sret"))
            .then(|| terms.leaf(Leaf::Argument(0)))
    }

    pub fn offset_of(&self, id: InstructionId) -> u64 {
        self.code.instructions[id].address() - self.code.range.start
    }
}

fn hints(
    program: &Program,
    source: Option<&Source>,
    (code, positions): (&Code, &Positions),
    signature: &[Passing],
) -> Hints {
    let source_callee = |id: InstructionId| {
        let (source, position) = source.zip(positions.of_instruction[id])?;
        let points =
            Some(source.at(position)).filter(|it| code.makes_call(id) && it.len() <= MAX_POINTS)?;
        let callee = points
            .iter()
            .find_map(|&it| match &source.points[it].event {
                Event::Call(call) => program.link_of(call.callee?),
                _ => None,
            });
        Some((id, callee?))
    };
    let is_plain = |position: Option<Position>| {
        let source = source?;
        if !source.memory.has_shared_accesses {
            return Some(true);
        }
        let points = Some(source.on_line(position?.line))
            .filter(|it| (1..=MAX_POINTS).contains(&it.len()))?;
        Some((points.iter()).all(|&it| !matches!(source.points[it].event, Event::Shared(_))))
    };
    let sharing = positions
        .of_instruction
        .values()
        .iter()
        .map(|&it| match is_plain(it) {
            Some(true) => Sharing::Plain,
            _ => Sharing::MayBeShared,
        });
    let ends = signature.iter().map(|it| match *it {
        Passing::In(Slot::Stack(offset)) => offset + 8,
        Passing::In(Slot::Copy { offset, bytes }) => offset + bytes,
        _ => 0,
    });
    Hints {
        largest_object_bytes: source.map_or(i64::MAX, Source::largest_object_bytes),
        largest_escaping_bytes: source.map_or(i64::MAX, Source::largest_escaping_bytes),
        source_callees: code.instructions.ids().filter_map(source_callee).collect(),
        passed_words: ends.max().unwrap_or(0).div_ceil(8).min(MAX_PASSED_WORDS),
        sharing: sharing.collect(),
    }
}

//! What a function means, read from the IR that the front end made, before any pass lost anything:
//! the value of each variable at each source position, as a term.

mod accesses;
mod aliasing;
mod arithmetic;
mod calls;
mod edges;
mod expand;
mod intrinsics;
mod memory;
mod paths;
mod recurrence;
mod run;
mod variables;

use std::rc::Rc;

use dbgkeep_ir::{GlobalId, MdId, Module};
use hashbrown::HashMap;
pub use memory::root;
pub use paths::{implied, turns};
pub use variables::{Nesting, Part, View};

use self::expand::Expansion;
use self::memory::Memory;
use self::recurrence::Recurrence;
use self::variables::Declarations;
use crate::flow::{Flow, Graph, State};
use crate::machine::Access;
use crate::position::{Line, Position, Positions};
use crate::term::{Term, Terms};

/// The moment before one IR instruction.
pub struct Point {
    pub column: u32,
    pub node: usize,
    frame: usize,
    location: MdId,
    state: State,
    pub event: Event,
}

/// What an instruction does that can be seen in the machine code.
#[derive(Clone, Default)]
pub enum Event {
    #[default]
    None,
    Load(Access),
    Store(Access),
    /// The fields that a `memcpy` reads.
    Copy(Vec<Access>),
    /// A branch on this condition.
    Branch(Term),
    /// A volatile or atomic access.
    Shared,
    Call(Box<Call>),
    /// Each returned value with its register.
    Return(Vec<(u8, Term)>),
}

#[derive(Clone)]
pub struct Call {
    pub callee: Option<GlobalId>,
    /// Each with the register that the C calling convention gives it.
    pub arguments: Vec<(Option<u8>, Option<Term>)>,
    pub results: Vec<(u8, Term)>,
}

pub struct Source<'a> {
    expansion: Expansion<'a>,
    pub graph: Graph,
    pub memory: Memory,
    /// Outer loops come first.
    pub recurrences: Vec<Recurrence>,
    points: HashMap<Line, Vec<Point>>,
    declarations: Declarations,
}

impl Event {
    pub fn loads(&self) -> &[Access] {
        match self {
            Self::Load(access) => std::slice::from_ref(access),
            Self::Copy(fields) => fields,
            _ => &[],
        }
    }
}

impl Point {
    pub fn memory(&self) -> &State {
        &self.state
    }
}

impl<'a> Source<'a> {
    pub fn new(
        terms: &mut Terms,
        module: &'a Module,
        function: GlobalId,
        positions: Rc<Positions<'a>>,
    ) -> Option<Self> {
        let expansion = Expansion::new(module, function, positions)?;
        let graph = expansion.graph();
        let mut runner = run::Runner::new(&expansion, &graph);
        let mut flow = Flow::solve(&graph, terms, &mut runner, State::default())?;
        runner.start_recording();
        flow.run(terms, &mut runner);
        let (memory, points, declarations) = runner.finish();
        let recurrences = graph
            .loops
            .ids()
            .filter_map(|it| Recurrence::of(terms, &graph, &flow, it))
            .collect();
        Some(Self {
            recurrences,
            expansion,
            graph,
            memory,
            points,
            declarations,
        })
    }

    pub fn on_line(&self, line: Line) -> &[Point] {
        self.points.get(&line).map_or(&[], Vec::as_slice)
    }

    /// Code that was merged from several places on a line has column 0.
    pub fn at(&self, position: Position) -> impl Iterator<Item = &Point> {
        let column = position.column;
        self.on_line(position.line)
            .iter()
            .filter(move |point| column == 0 || point.column == column)
    }

    /// The first point of the function's own code, where each parameter holds its argument.
    pub fn first_point(&self) -> Option<&Point> {
        let own = self.points.iter().filter(|(line, _)| line.context == 0);
        let points =
            own.flat_map(|(line, points)| points.iter().map(move |point| (line.number, point)));
        Some(
            points
                .min_by_key(|(line, point)| {
                    (
                        self.graph.rank(point.node),
                        std::cmp::Reverse(point.state.cells().len()),
                        *line,
                        point.column,
                    )
                })?
                .1,
        )
    }

    pub fn largest_object_bytes(&self) -> i64 {
        self.memory
            .objects
            .iter()
            .map(|it| it.size_bytes)
            .max()
            .unwrap_or(0)
            .max(8)
    }
}

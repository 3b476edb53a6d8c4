//! Everything that is known about one function before its source and its code are related.

use std::rc::Rc;

use dbgkeep_dwarf::edit::{Expression, Function, ScopeId, Variable};
use dbgkeep_ir::GlobalId;
use hashbrown::HashMap;

use crate::machine::{self, Code, Hints, Link, Machine};
use crate::only;
use crate::position::{Line, Position, Positions};
use crate::program::Program;
use crate::source::{Call, Event, Nesting, Point, Source, View};
use crate::stock;
use crate::term::Terms;

pub struct Analysis<'a> {
    pub program: &'a Program<'a>,
    pub function: &'a Function,
    /// `None` for a part of a coroutine, which has a source but neither its arguments nor its result.
    pub id: Option<GlobalId>,
    pub code: Code,
    pub machine: Machine,
    pub positions: Rc<Positions<'a>>,
    pub source: Option<Source<'a>>,
    /// For each instruction, the place in the source that it stands for.
    pub sites: Vec<Option<Site>>,
    has_frame: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site {
    pub position: Position,
    /// Otherwise it has none, and takes that of a neighbour.
    pub is_own: bool,
    /// For a call: which of the points at its position makes it.
    pub call: Option<usize>,
    /// The same for a branch. A loop's test shares its position with points outside the loop.
    pub branch: Option<usize>,
    /// For what prepares a call: the call's point, after which those at its position do not count.
    pub next_call: Option<usize>,
}

/// A variable at each instruction of its scope.
pub struct Track<'a> {
    pub variable: &'a Variable,
    pub moments: Vec<Moment<'a>>,
}

pub struct Moment<'a> {
    pub index: usize,
    pub view: Option<Rc<View>>,
    pub stock: Option<&'a Expression>,
    /// The variable is not assigned near here, so the order of the instructions does not matter.
    pub is_settled: bool,
    /// The compiler's location is a stack slot, and the frame is not yet or no longer set up.
    pub is_outside_frame: bool,
    /// The variable belongs to an inlined call.
    pub is_inlined: bool,
}

impl Track<'_> {
    pub fn view_at(&self, index: usize) -> Option<&View> {
        let found = self.moments.binary_search_by_key(&index, |it| it.index);
        self.moments[found.ok()?].view.as_deref()
    }
}

impl Site {
    fn borrowed(self) -> Self {
        Self {
            is_own: false,
            call: None,
            branch: None,
            ..self
        }
    }
}

impl<'a> Analysis<'a> {
    pub fn new(
        terms: &mut Terms,
        program: &'a Program<'a>,
        function: &'a Function,
    ) -> Option<Self> {
        let code = machine::decode(&program.object, function.code.clone())?;
        let positions = Rc::new(Positions::new(program.unit, function, &code));
        let id = program.source_of(function);
        let original = id.or_else(|| program.source_of(program.ramp_of(function)?));
        let source =
            original.and_then(|id| Source::new(terms, program.module, id, positions.clone()));
        let is_plain = |position: &Option<Position>| {
            let points = source
                .as_ref()
                .zip(*position)
                .map_or(&[][..], |(source, at)| source.on_line(at.line));
            !points.is_empty() && !points.iter().any(|it| matches!(it.event, Event::Shared))
        };
        let hints = Hints {
            largest_object_bytes: source
                .as_ref()
                .map_or(i64::MAX, Source::largest_object_bytes),
            is_plain: &positions
                .of_instruction
                .iter()
                .map(is_plain)
                .collect::<Vec<_>>(),
        };
        let machine = Machine::new(terms, &code, &hints)?;
        let mut analysis = Self {
            program,
            function,
            id,
            code,
            machine,
            positions,
            source,
            sites: Vec::new(),
            has_frame: Vec::new(),
        };
        analysis.has_frame = analysis.machine.has_frame(terms, &analysis.code);
        analysis.sites = analysis.find_sites(terms);
        Some(analysis)
    }

    fn find_sites(&self, terms: &mut Terms) -> Vec<Option<Site>> {
        let mut own = |index: usize| {
            let position = self.positions.of_instruction[index]?;
            self.source.as_ref()?.at(position).next()?;
            Some(Site {
                position,
                is_own: true,
                call: self.find_call(terms, index, position),
                branch: self.find_branch(index, position),
                next_call: None,
            })
        };
        let mut sites: Vec<_> = (0..self.code.instructions.len()).map(&mut own).collect();
        for &block in self.code.graph.order() {
            let range = self.code.blocks[block].clone();
            let above = match self.code.graph.predecessors(block) {
                &[only] => self.code.blocks[only]
                    .clone()
                    .last()
                    .and_then(|last| sites[last]),
                _ => None,
            };
            let mut next_call = None;
            for index in range.clone().rev() {
                if self.is_call(index) {
                    next_call = sites[index];
                } else if let Some((site, call)) = sites[index].as_mut().zip(next_call) {
                    site.next_call = call.call.filter(|_| call.position == site.position);
                }
            }
            let mut nearest = sites[range.clone()].iter().find_map(|site| *site).or(above);
            for site in &mut sites[range] {
                nearest = site.or(nearest);
                *site = site.or(nearest.map(Site::borrowed));
            }
        }
        self.site_bare_blocks(&mut sites);
        sites
    }

    /// A block without any position only shuffles registers or holds code that was merged. It takes
    /// the place where control goes on, or else where it came from.
    fn site_bare_blocks(&self, sites: &mut [Option<Site>]) {
        let Code { graph, blocks, .. } = &self.code;
        let forwards = graph.order()[1..].iter().map(|&it| (it, false));
        for (block, looks_ahead) in forwards
            .clone()
            .rev()
            .map(|it| (it.0, true))
            .chain(forwards)
        {
            let site = match (looks_ahead, graph.successors(block)) {
                _ if sites[blocks[block].start].is_some() => continue,
                (true, &[next]) => sites[blocks[next].start],
                (true, _) => None,
                (false, _) => (graph.predecessors(block).iter())
                    .find_map(|&from| sites[blocks[from].clone().last()?]),
            };
            sites[blocks[block].clone()].fill(site.map(Site::borrowed));
        }
    }

    pub fn is_call(&self, index: usize) -> bool {
        self.code.instructions[index].is_call() || self.code.is_tail_call(index)
    }

    pub fn callee(&self, terms: &mut Terms, index: usize) -> Option<Link> {
        Link::of(terms, self.machine.steps[index].as_ref()?.target?)
    }

    /// The one call at a position that has the instruction's callee.
    fn find_call(&self, terms: &mut Terms, index: usize, position: Position) -> Option<usize> {
        if !self.is_call(index) {
            return None;
        }
        let target = self.callee(terms, index);
        let matching = self
            .source
            .as_ref()?
            .at(position)
            .enumerate()
            .filter(|(_, point)| match &point.event {
                Event::Call(call) => call.callee.map_or(target.is_none(), |it| {
                    target.is_some() && self.program.link_of(it) == target
                }),
                _ => false,
            });
        only(matching).map(|it| it.0)
    }

    fn find_branch(&self, index: usize, position: Position) -> Option<usize> {
        if !self.code.instructions[index].is_branch() || position.column == 0 {
            return None;
        }
        let points = self.source.as_ref()?.at(position).enumerate();
        let branches = points.filter(|it| matches!(it.1.event, Event::Branch(_)));
        only(branches).map(|it| it.0)
    }

    pub fn points(&self, site: Site) -> impl Iterator<Item = &Point> {
        let all = self
            .source
            .iter()
            .flat_map(move |source| source.at(site.position))
            .enumerate();
        all.filter(move |it| site.call.or(site.branch).is_none_or(|only| only == it.0))
            .take_while(move |it| site.next_call.is_none_or(|last| it.0 <= last))
            .map(|it| it.1)
    }

    pub fn source_call(&self, index: usize) -> Option<&Call> {
        match &self
            .points(self.sites[index].filter(|it| it.call.is_some())?)
            .next()?
            .event
        {
            Event::Call(call) => Some(call),
            _ => None,
        }
    }

    fn nesting(
        &self,
        variable: &Variable,
        namesakes: &[&Variable],
        index: usize,
    ) -> Option<Nesting> {
        let address = self.code.instructions[index].address();
        let covers = |scope: &ScopeId| {
            self.function.scopes[*scope]
                .ranges
                .iter()
                .any(|it| it.contains(&address))
        };
        let mut scopes: Vec<_> = namesakes.iter().map(|it| it.scope).filter(covers).collect();
        let count = scopes.len();
        scopes.sort_unstable();
        scopes.dedup();
        (scopes.len() == count).then_some(Nesting {
            count,
            outer: scopes.iter().position(|&it| it == variable.scope)?,
        })
    }

    pub fn track(&self, terms: &mut Terms, variable: &'a Variable) -> Track<'a> {
        let line = Line {
            context: self.positions.of_scope[variable.scope],
            number: variable.line,
        };
        let mut views: HashMap<_, Option<Rc<View>>> = HashMap::new();
        let mut moments = Vec::new();
        let declared = self
            .source
            .as_ref()
            .map(|source| (source, source.declared(line, &variable.name)));
        let is_namesake = |it: &&Variable| {
            it.line == variable.line
                && it.name == variable.name
                && self.positions.of_scope[it.scope] == line.context
        };
        let has_namesakes = declared.is_some_and(|it| it.1.len() > 1);
        let namesakes: Vec<_> = self
            .function
            .variables
            .iter()
            .take_while(|_| has_namesakes)
            .filter(is_namesake)
            .collect();
        let ranges = self.function.scopes[variable.scope]
            .ranges
            .iter()
            .filter(|it| !it.is_empty());
        for index in ranges.flat_map(|range| self.code.indexes(range)) {
            let view = declared
                .zip(self.sites[index])
                .and_then(|((source, declared), site)| {
                    let nesting = self.nesting(variable, &namesakes, index);
                    views
                        .entry((site, nesting))
                        .or_insert_with(|| {
                            source
                                .view(terms, declared, nesting, self.points(site))
                                .map(Rc::new)
                        })
                        .clone()
                });
            let address = self.code.instructions[index].address();
            let latest = variable.locations[..variable
                .locations
                .partition_point(|it| it.0.start <= address)]
                .last();
            let stock = latest.filter(|it| it.0.contains(&address)).map(|it| &it.1);
            moments.push(Moment {
                index,
                view,
                stock,
                is_settled: false,
                is_inlined: line.context != 0,
                is_outside_frame: !self.has_frame[index]
                    && latest.is_some_and(|it| stock::is_relative(&it.1.bytes)),
            });
        }
        moments.sort_by_key(|moment| moment.index);
        let block = |moment: &Moment| self.code.block_of(moment.index);
        for run in moments
            .chunk_by_mut(|left, right| block(left) == block(right) && !self.is_call(left.index))
        {
            let is_constant = run.windows(2).all(|pair| pair[0].view == pair[1].view);
            for moment in run {
                let site = self.sites[moment.index].filter(|site| site.is_own);
                moment.is_settled = site.is_some_and(|site| is_constant || site.call.is_some());
            }
        }
        Track { variable, moments }
    }
}

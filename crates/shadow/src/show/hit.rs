//! What is reported of a run at one moment.

use std::rc::Rc;

use dbgkeep_diff::compute::signed;
use dbgkeep_dwarf::{Part, PartKind};
use dbgkeep_ir::{Field, Node};

use super::condition::{Comparable, Condition};
use super::path::VariablePath;
use super::print::Viewer;
use super::types::{Form, Item, name_of};
use super::variables::{Level, Variable, global, in_scope, levels};
use crate::reasons::Gap;
use crate::run::{Run, World};
use crate::source::{Routine, file_of, function_name, is_rust};

/// What to report at a watched line.
#[derive(Clone, Default)]
pub struct Query {
    /// Empty for all that are in scope.
    pub variables: Vec<VariablePath>,
    pub condition: Option<Condition>,
    pub has_backtrace: bool,
}

#[derive(Clone, Debug)]
pub struct Hit {
    /// The index of the watched line.
    pub place: usize,
    pub frame: Frame,
    /// If a backtrace is asked for, the frames around it that are followed.
    pub callers: Vec<Frame>,
    /// The canonical frame address of the outermost of those.
    pub outermost: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub variables: Vec<ShownVariable>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ShownVariable {
    pub name: String,
    pub is_parameter: bool,
    pub value: Result<Shown, Gap>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shown {
    pub text: String,
    /// For a pointer, what it points at.
    pub target: Option<String>,
    /// Why some of it is missing.
    pub gap: Option<Gap>,
}

/// `None` if the condition does not hold. One that cannot be decided does.
pub fn hit_at(
    run: &mut Run,
    world: &World,
    level: Level,
    place: usize,
    query: &Query,
) -> Option<Hit> {
    let routine = Rc::clone(&run.frames[level.frame].routine);
    let top = run.memory.stack.top();
    let mut scope = Scope::new(run, world, &routine, level);
    let holds = query
        .condition
        .as_ref()
        .and_then(|it| it.holds(|path| scope.comparable(path)));
    let frame = (holds != Some(false)).then(|| scope.frame(&query.variables));
    run.memory.release(top);
    let outer = levels(run)
        .skip_while(|it| it.location != level.location)
        .skip(1);
    let callers = outer
        .take(if query.has_backtrace { usize::MAX } else { 0 })
        .map(|it| {
            let location = run.frames[it.frame].routine.module().node(it.location);
            bare_frame(location)
        });
    Some(Hit {
        place,
        frame: frame?,
        callers: callers.collect(),
        outermost: 0,
    })
}

/// Some levels of a run, with all of their variables.
pub fn frames_of(run: &mut Run, world: &World, levels: &[Level]) -> Vec<Frame> {
    let top = run.memory.stack.top();
    let frames = levels.iter().map(|&level| {
        let routine = Rc::clone(&run.frames[level.frame].routine);
        Scope::new(run, world, &routine, level).frame(&[])
    });
    let frames = frames.collect();
    run.memory.release(top);
    frames
}

/// The variables of a frame of the debug info, all without a value.
pub fn unknown_variables(
    frame: &dbgkeep_dwarf::Frame,
    named: &[VariablePath],
    gap: &Gap,
) -> Vec<ShownVariable> {
    let unknown = |name: String, is_parameter| ShownVariable {
        name,
        is_parameter,
        value: Err(gap.clone()),
    };
    if !named.is_empty() {
        return named
            .iter()
            .map(|it| unknown(it.text.clone(), false))
            .collect();
    }
    let (mut variables, mut seen) = (frame.variables(), hashbrown::HashSet::new());
    variables.retain(|it| seen.insert(it.name()));
    variables.sort_by_key(|it| (!it.is_parameter(), it.declared_line()));
    variables
        .iter()
        .map(|it| unknown(it.name().into_owned(), it.is_parameter()))
        .collect()
}

fn bare_frame(location: Node) -> Frame {
    Frame {
        function: function_name(location),
        file: file_of(location),
        line: location.line(),
        variables: Vec::new(),
    }
}

/// The variables that one level can name.
struct Scope<'a, 'm> {
    viewer: Viewer<'a, 'm>,
    routine: &'m Routine,
    level: Level,
    variables: Vec<Variable<'m>>,
}

impl<'a, 'm> Viewer<'a, 'm> {
    pub fn new(run: &'a mut Run, world: &'m World<'m>, routine: &'m Routine) -> Self {
        let module = routine.module();
        let is_rust = module
            .subprogram_of(routine.function)
            .is_some_and(|it| is_rust(module.node(it)));
        Self {
            run,
            world,
            module,
            is_rust,
        }
    }

    pub fn item(&mut self, variable: Variable<'m>, frame: usize) -> Result<Item<'m>, Gap> {
        let address = variable.address(self.run, self.world, frame)?;
        (variable
            .node
            .child(Field::Type)
            .and_then(|it| Item::new(it, address)))
        .ok_or(Gap::NotDescribed)
    }
}

impl<'a, 'm> Scope<'a, 'm> {
    fn new(run: &'a mut Run, world: &'m World<'m>, routine: &'m Routine, level: Level) -> Self {
        let (mut variables, mut seen) =
            (in_scope(routine, level.location), hashbrown::HashSet::new());
        // Of two with one name, the inner hides the outer.
        variables.reverse();
        variables.retain(|it| seen.insert(name_of(it.node)));
        variables.reverse();
        Self {
            viewer: Viewer::new(run, world, routine),
            routine,
            level,
            variables,
        }
    }

    fn frame(&mut self, named: &[VariablePath]) -> Frame {
        let mut variables = Vec::new();
        for variable in self
            .variables
            .clone()
            .into_iter()
            .filter(|_| named.is_empty())
        {
            variables.push(ShownVariable {
                name: name_of(variable.node).to_owned(),
                is_parameter: variable.node.unsigned(Field::Arg).is_some_and(|it| it != 0),
                value: self
                    .viewer
                    .item(variable, self.level.frame)
                    .and_then(|it| self.show(it)),
            });
        }
        for path in named {
            let value = self.find(path).and_then(|it| self.show(it));
            variables.push(ShownVariable {
                name: path.text.clone(),
                is_parameter: false,
                value,
            });
        }
        Frame {
            variables,
            ..bare_frame(self.routine.module().node(self.level.location))
        }
    }

    fn variable(&self, name: &str) -> Option<Variable<'m>> {
        let local = self.variables.iter().find(|it| name_of(it.node) == name);
        local.copied().or_else(|| global(self.routine, name))
    }

    fn find(&mut self, path: &VariablePath) -> Result<Item<'m>, Gap> {
        let variable = self.variable(path.variable()).ok_or(Gap::NotInScope)?;
        let whole = self.viewer.item(variable, self.level.frame)?;
        path.follow(&mut self.viewer, whole)
    }

    fn show(&mut self, item: Item<'m>) -> Result<Shown, Gap> {
        let text = self.viewer.print(item);
        if !text.has_known {
            return Err(text.gap.unwrap_or(Gap::NotAssigned));
        }
        let is_plain_pointer =
            matches!(item.form(), Form::Pointer(_)) && !text.text.ends_with(['"', '.']);
        let target = is_plain_pointer
            .then(|| self.viewer.target(item).ok())
            .flatten();
        let target = target
            .map(|it| self.viewer.print(it))
            .filter(|it| it.has_known);
        Ok(Shown {
            text: text.text,
            target: target.map(|it| it.text),
            gap: text.gap,
        })
    }

    fn comparable(&mut self, path: &VariablePath) -> Option<Comparable> {
        if self.variable(path.variable()).is_none() && path.text == path.variable() {
            let name = path.text.rsplit("::").next()?;
            return Some(Comparable::Text(name.to_owned(), None));
        }
        let mut item = self.find(path).ok()?;
        if matches!(item.form(), Form::Reference(_)) || name_of(item.ty).starts_with('&') {
            item = self.viewer.target(item).unwrap_or(item);
        }
        let text = |viewer: &mut Viewer<'a, 'm>| {
            Some(viewer.print(item))
                .filter(|it| it.gap.is_none())
                .map(|it| it.text)
        };
        let number = |viewer: &mut Viewer| {
            let bits = viewer.bits(item).ok()?;
            Some(if Viewer::is_signed(item) {
                signed(bits, item.size_bits() as u32)
            } else {
                bits as i128
            })
        };
        Some(match item.form() {
            Form::Scalar(kind @ (PartKind::Float | PartKind::Extended)) => Comparable::Float(
                Part::whole(kind, item.size_bits() as u32)
                    .as_float(self.viewer.bits(item).ok()?)?,
            ),
            Form::Scalar(_) => Comparable::Integer(number(&mut self.viewer)?),
            Form::Pointer(_) => {
                let printed = text(&mut self.viewer)?;
                let string = printed.find('"').map_or("", |it| &printed[it..]);
                Comparable::Text(string.to_owned(), number(&mut self.viewer))
            }
            Form::Enumeration => {
                Comparable::Text(text(&mut self.viewer)?, number(&mut self.viewer))
            }
            _ => match self.viewer.variant(item).ok()? {
                Some((name, _)) => Comparable::Text(name_of(name).to_owned(), None),
                None => Comparable::Text(text(&mut self.viewer)?, None),
            },
        })
    }
}

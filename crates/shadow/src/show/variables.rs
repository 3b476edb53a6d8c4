//! The frames of a run as the source has them, and the variables of each.

use dbgkeep_ir::debug::expression::Op;
use dbgkeep_ir::{Field, GlobalId, MdId, Module, Node, NodeKind};

use crate::reasons::Gap;
use crate::run::{Byte, Run, World, word_of};
use crate::source::{Home, Operand, Routine, Slot};

/// One line of a backtrace. A frame of the run has several if the front end inlined calls.
#[derive(Clone, Copy)]
pub struct Level {
    pub frame: usize,
    pub location: MdId,
}

#[derive(Clone, Copy)]
pub struct Variable<'m> {
    pub node: Node<'m>,
    storage: Storage,
}

#[derive(Clone, Copy)]
enum Storage {
    /// An index into the routine's variables.
    Declared(usize),
    Static(GlobalId),
    Nowhere,
}

/// The innermost comes first.
pub fn levels(run: &Run) -> impl Iterator<Item = Level> {
    run.frames
        .iter()
        .enumerate()
        .rev()
        .flat_map(|(index, frame)| {
            let steps = &frame.routine.steps;
            let (before, after) = steps.split_at(frame.step);
            let location = after
                .iter()
                .chain(before.iter().rev())
                .find_map(|it| it.location);
            let chain = location
                .into_iter()
                .flat_map(|it| frame.routine.module().node(it).inlined_frames());
            chain.map(move |it| Level {
                frame: index,
                location: it.id(),
            })
        })
}

/// The parameters, and then the other variables from the outermost block inwards.
pub fn in_scope(routine: &Routine, location: MdId) -> Vec<Variable<'_>> {
    let (module, location) = (routine.module(), routine.module().node(location));
    let inlined_at = location.as_location().and_then(|it| it.inlined_at);
    let scopes: Vec<MdId> = location.local_scopes().map(Node::id).collect();
    let own = routine
        .variables
        .iter()
        .enumerate()
        .filter(|it| it.1.inlined_at == inlined_at);
    let declared = own.map(|(index, it)| (module.node(it.variable), Storage::Declared(index)));
    let statics = (routine.unit.described_globals().iter())
        .map(|&(node, id)| (module.node(node), Storage::Static(id)));
    let retained = location
        .subprogram()
        .into_iter()
        .flat_map(|it| it.children(Field::RetainedNodes));
    let undescribed = retained
        .filter(|it| it.kind() == NodeKind::LocalVariable)
        .map(|it| (it, Storage::Nowhere));
    let (mut found, mut seen) = (Vec::new(), hashbrown::HashSet::new());
    for (node, storage) in declared.chain(statics).chain(undescribed) {
        let depth = node
            .scope()
            .and_then(|scope| scopes.iter().rev().position(|&it| it == scope.id()));
        if let Some(depth) =
            depth.filter(|_| node.name().is_some_and(|it| !it.is_empty()) && seen.insert(node.id()))
        {
            let parameter = node
                .unsigned(Field::Arg)
                .filter(|&it| it != 0)
                .unwrap_or(u64::MAX);
            found.push(((parameter, depth, node.line()), Variable { node, storage }));
        }
    }
    found.sort_by_key(|it| it.0);
    found.into_iter().map(|it| it.1).collect()
}

/// A global that is declared outside any function.
pub fn global<'m>(routine: &'m Routine, name: &str) -> Option<Variable<'m>> {
    let all = routine.unit.described_globals().iter();
    let mut nodes = all.map(|&(node, id)| Variable {
        node: routine.module().node(node),
        storage: Storage::Static(id),
    });
    nodes.find(|it| it.node.name() == Some(name.as_bytes()) && it.node.subprogram().is_none())
}

impl Variable<'_> {
    /// The slot that has the variable's address, if it is all in one place.
    pub fn own_object(self, run: &Run, frame: usize) -> Option<Slot> {
        let (routine, Storage::Declared(index)) = (&run.frames[frame].routine, self.storage) else {
            return None;
        };
        match routine.variables[index].homes[..] {
            [
                Home::Memory {
                    address: Operand::Slot(slot),
                    expression,
                },
            ] => routine
                .module()
                .node(expression)
                .as_expression()?
                .is_empty()
                .then_some(slot),
            _ => None,
        }
    }

    /// A variable that is in pieces is put together on the run's stack, which the caller releases.
    pub fn address(self, run: &mut Run, world: &World, frame: usize) -> Result<u64, Gap> {
        let routine = std::rc::Rc::clone(&run.frames[frame].routine);
        let unknown = |run: &Run| run.gap.clone().unwrap_or(Gap::NotAssigned);
        let homes = match self.storage {
            Storage::Declared(index) => &routine.variables[index].homes,
            Storage::Static(id) => {
                return run
                    .global(world, &routine.unit, id)
                    .ok_or_else(|| unknown(run));
            }
            Storage::Nowhere => return Err(Gap::NotDescribed),
        };
        let size_bytes = self.node.size_bits().unwrap_or(0).div_ceil(8);
        let pieces: Vec<_> = homes
            .iter()
            .filter_map(|it| piece(run, world, frame, it, size_bytes))
            .collect();
        match pieces[..] {
            [] if size_bytes > 0 && homes.iter().any(|it| matches!(it, Home::Value { .. })) => {
                return Err(Gap::NotDescribed);
            }
            [] if size_bytes > 0 => return Err(unknown(run)),
            [
                ..,
                Piece {
                    bytes,
                    place: Where::At(address),
                    ..
                },
            ] if bytes == size_bytes => return Ok(address),
            _ => {}
        }
        let whole = run
            .memory
            .stack
            .allocate(size_bytes, 8, Byte::UNASSIGNED)
            .ok_or(Gap::NotDescribed)?;
        for Piece {
            offset,
            bytes,
            place,
        } in pieces
        {
            let mut contents = vec![Byte::UNKNOWN; bytes.min(size_bytes) as usize];
            match place {
                Where::At(address) => run
                    .memory
                    .read(world, address, &mut contents)
                    .map_err(|_| Gap::BadAddress)?,
                Where::Is(value) => (contents.iter_mut().zip(value.to_le_bytes()))
                    .for_each(|(to, from)| *to = Byte::of(from)),
            }
            run.memory
                .write(world, whole + offset, &contents)
                .map_err(|_| Gap::NotDescribed)?;
        }
        Ok(whole)
    }
}

#[derive(Clone, Copy)]
struct Piece {
    offset: u64,
    bytes: u64,
    place: Where,
}

#[derive(Clone, Copy)]
enum Where {
    At(u64),
    Is(u128),
}

fn piece(
    run: &mut Run,
    world: &World,
    frame: usize,
    home: &Home,
    size_bytes: u64,
) -> Option<Piece> {
    let routine = std::rc::Rc::clone(&run.frames[frame].routine);
    let (value, expression, is_value) = match home {
        Home::Memory {
            address,
            expression,
        } => (run.value_in(world, frame, address), *expression, false),
        Home::Value { slot, expressions } => {
            let chosen = run.slot(&run.frames[frame], slot + 1).known()?;
            (
                run.slot(&run.frames[frame], *slot).clone(),
                expressions[chosen as usize],
                true,
            )
        }
    };
    let module: &Module = routine.module();
    let (mut top, mut offset, mut bytes) = (value.known()?, 0, size_bytes);
    let ops: Vec<_> = module.node(expression).as_expression()?.ops().collect();
    let computes = ops
        .iter()
        .filter(|it| !matches!(it, Op::Fragment(_)))
        .count();
    let is_implicit = is_value && computes == 0 || ops.contains(&Op::StackValue);
    for (index, &op) in ops.iter().enumerate() {
        match op {
            // The last one of a value says that the variable is in memory there.
            Op::Deref if is_value && !is_implicit && index + 1 == computes => {}
            Op::Deref => {
                let mut word = [Byte::UNKNOWN; 8];
                run.memory.read(world, top as u64, &mut word).ok()?;
                top = word_of(&word)?.into();
            }
            Op::PlusUconst(distance) => top = (top as u64).wrapping_add(distance).into(),
            Op::StackValue => {}
            Op::Fragment(it) if (it.offset_bits | it.size_bits) % 8 == 0 => {
                (offset, bytes) = (it.offset_bits / 8, it.size_bits / 8)
            }
            _ => return None,
        }
    }
    let place = if is_implicit {
        Where::Is(top)
    } else {
        Where::At(top as u64)
    };
    Some(Piece {
        offset,
        bytes,
        place,
    })
}

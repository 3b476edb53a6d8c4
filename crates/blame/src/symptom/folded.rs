//! Functions that were replaced by another with the same code. The debug info has only the one that is left.

use dbgkeep_dwarf::{DebugInfo, Scope, normalize};
use dbgkeep_ir::{Field, GlobalId, Module, Node};
use dbgkeep_repair::SourceFrame;
use hashbrown::{HashMap, HashSet};

use super::merged::lacks_line;
use crate::locate::Stop;
use crate::stock::without_unit_suffix;

/// The opcode of a direct call, which the distance to its target follows.
const CALL: u8 = 0xe8;

pub(crate) struct Folded {
    /// What stands for the stop in each of the functions, the remaining one first.
    pub places: Vec<SourceFrame>,
    /// For each return address of a direct call: the index of the function that the source calls there.
    pub callers: HashMap<u64, usize>,
}

impl Folded {
    /// `module` is the front end's IR of the stop's machine function. `None` if that stands only for itself.
    pub fn at(stop: &Stop, module: &Module) -> Option<Self> {
        let (info, frame) = (stop.info, stop.frames.last()?);
        let (start, own) = (
            frame.function.entry_address()?,
            module.find_global(frame.function.linkage_name().as_bytes())?,
        );
        let aliases = info
            .symbols()
            .iter()
            .filter(|it| it.addresses.start == start);
        let aliases =
            aliases.filter_map(|it| module.find_global(without_unit_suffix(&it.name).as_bytes()));
        let called = source_callees(info, frame.function, module);
        let mut functions = vec![own];
        for other in aliases.chain(called.iter().map(|it| it.1)) {
            // The instances of a generic function have the same lines.
            let place = |id| {
                module
                    .subprogram_of(id)
                    .map(|it| module.node(it))
                    .map(|it| (it.file().map(Node::id), it.line()))
            };
            if place(other).is_some() && functions.iter().all(|&it| place(it) != place(other)) {
                functions.push(other);
            }
        }
        (functions.len() > 1).then_some(())?;
        let position = (frame.position.line, frame.position.column);
        let index = outermost_locations(module, own)
            .position(|it| (it.line(), it.column().into()) == position);
        let place = |&id: &GlobalId| {
            let is_alike =
                outermost_locations(module, id).count() == outermost_locations(module, own).count();
            let twin = index
                .filter(|_| is_alike)
                .and_then(|it| outermost_locations(module, id).nth(it));
            let node = twin.or(module.subprogram_of(id).map(|it| module.node(it)))?;
            let text = |field| {
                String::from_utf8_lossy(
                    node.file()
                        .and_then(|it| it.text(field))
                        .unwrap_or_default(),
                )
            };
            let file = std::path::Path::new(&*text(Field::Directory)).join(&*text(Field::Filename));
            Some(SourceFrame {
                function: String::from_utf8_lossy(module.global_name(id)).into_owned(),
                file: normalize(&file).display().to_string(),
                line: if id == own { position.0 } else { node.line() },
                column: node.column().into(),
            })
        };
        let callers = called.iter().filter_map(|&(address, id)| {
            Some((address, functions.iter().position(|&it| it == id)?))
        });
        Some(Self {
            places: functions.iter().map(place).collect::<Option<_>>()?,
            callers: callers.collect(),
        })
    }
}

fn outermost_locations(module: &Module, function: GlobalId) -> impl Iterator<Item = Node<'_>> {
    let locations = module
        .body(function)
        .into_iter()
        .flat_map(|body| body.insts().filter_map(|it| body[it].location));
    locations.filter_map(|it| module.node(it).inlined_frames().last())
}

/// Each direct call of a function from its own source, with the one function that the source calls at that position.
fn source_callees(info: &DebugInfo, function: Scope, module: &Module) -> Vec<(u64, GlobalId)> {
    let is_call = |&after: &u64| {
        let code = after
            .checked_sub(5)
            .and_then(|start| info.code(&(start..after)));
        matches!(code, Some(&[CALL, a, b, c, d])
            if Some(after.wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into())) == function.entry_address())
    };
    let known = info.symbols().iter().filter(|it| {
        module
            .find_global(without_unit_suffix(&it.name).as_bytes())
            .is_some_and(|it| module.body(it).is_some())
    });
    let calls = known
        .filter_map(|it| info.function_at(it.addresses.start))
        .flat_map(Scope::return_addresses)
        .filter(is_call);
    let position = |after: u64| {
        let frame = *info
            .frames_at(after - 1)
            .first()
            .filter(|_| !lacks_line(info, after - 1))?;
        Some((
            after,
            (
                frame.function.linkage_name().into_owned().into_bytes(),
                frame.position.line,
                frame.position.column,
            ),
        ))
    };
    let calls: Vec<_> = calls.filter_map(position).collect();
    let lines: HashSet<_> = calls.iter().map(|it| it.1.1).collect();
    let mut callees = HashMap::<_, HashSet<_>>::new();
    for (_, body) in module.definitions().filter(|_| !calls.is_empty()) {
        for inst in body.insts() {
            if let Some(at) = body[inst]
                .location
                .map(|it| module.node(it))
                .filter(|it| lines.contains(&it.line()))
                && let Some(call) = body
                    .call(module, inst)
                    .filter(|it| !it.name.starts_with(b"llvm."))
                && let Some(name) = at
                    .subprogram()
                    .and_then(|it| it.text(Field::LinkageName).or(it.name()))
            {
                callees
                    .entry((name.to_vec(), at.line(), at.column().into()))
                    .or_default()
                    .insert(call.function);
            }
        }
    }
    let only = |(after, position)| match Vec::from_iter(callees.get(&position)?)[..] {
        [&only] => Some((after, only?)),
        _ => None,
    };
    calls.into_iter().filter_map(only).collect()
}

//! Stack slots that hold an address for the debugger, with or without debug info.
//!
//! A register would be reused as soon as the code is done with it. The stores are volatile because
//! the program never reads the slots.

use dbgkeep_ir::edit::{Editor, Position};
use dbgkeep_ir::{Flags, InstId, MdId, Value};

use super::analysis::is_start;
use super::fresh::anchor;
use super::ir::{add_slot, block};
use super::part::Role;
use super::plan::Plan;
use super::policy::Policy;

#[derive(Default)]
pub(super) struct Pins {
    pub frame: Option<Pin>,
    /// The `byval` arguments of an optimised ramp. The back end reads a value record on such an
    /// argument with one dereference too many, and a declare would hold past the copy.
    pub arguments: Vec<(Value, Pin)>,
}

#[derive(Clone, Copy)]
pub(super) struct Pin {
    pub slot: Value,
    /// Where the slot has been filled.
    pub ready: Position,
}

impl Pins {
    /// A store without a location counts as part of the prologue, and so precedes a breakpoint.
    pub fn new(editor: &mut Editor<'_>, plan: &Plan, role: Role) -> Self {
        let (policy, mut pins) = (plan.coroutine.policy, Self::default());
        if policy != Policy::Fast {
            let (at, location) = match role {
                Role::Ramp => match promise_start(editor, plan) {
                    Some(start) => (Position::AfterRecords(start), editor[start].location),
                    None => opening(editor, plan),
                },
                _ => (Position::After(plan.coroutine.shape.begin), None),
            };
            pins.frame = Some(Pin::new(editor, plan.coroutine.frame(), at, location));
        }
        if let (Policy::Visible, Role::Ramp, Some(frame)) = (policy, role, pins.frame) {
            anchor(editor, frame.ready);
            let at = Position::AfterRecords(first_code(editor));
            let roots = plan.slots.iter().map(|slot| slot.root);
            let arguments = roots.filter(|root| root.as_argument().is_some());
            pins.arguments = arguments
                .map(|it| (it, Pin::new(editor, it, at, None)))
                .collect();
        }
        pins
    }
}

impl Pin {
    fn new(editor: &mut Editor<'_>, address: Value, at: Position, location: Option<MdId>) -> Self {
        let slot = add_slot(editor, editor.type_of(address), "coro.pin");
        let store = editor.at(at, location).store(address, slot, None);
        editor.inst_mut(store).flags |= Flags::VOLATILE;
        Self {
            slot: slot.into(),
            ready: Position::After(store),
        }
    }
}

/// Clang has copied all parameters to the frame by the time that the promise is born.
pub(super) fn promise_start(editor: &Editor<'_>, plan: &Plan) -> Option<InstId> {
    let promise = Value::from(plan.coroutine.shape.promise?);
    let markers = &plan
        .slots
        .iter()
        .find(|slot| slot.root == promise)?
        .trace
        .markers;
    let has_frame = |&it: &InstId| {
        editor
            .block_of(it)
            .is_some_and(|at| plan.regions.is_started(at))
    };
    markers
        .iter()
        .copied()
        .filter(has_frame)
        .find(|&it| is_start(editor, it))
}

fn first_code(editor: &Editor<'_>) -> InstId {
    let mut insts = editor.insts();
    insts
        .find(|&inst| !editor.is_static_alloca(inst))
        .expect("the entry has a terminator")
}

/// The place in the ramp behind `coro.begin` and all that has been put there.
pub(super) fn opening(editor: &Editor<'_>, plan: &Plan) -> (Position, Option<MdId>) {
    let begin = plan.coroutine.shape.begin;
    (
        Position::BeforeTerminator(block(editor, begin)),
        editor[begin].location,
    )
}

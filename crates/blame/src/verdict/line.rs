//! Whether a snapshot still has the code of a line, or a call on it, under that line.

use dbgkeep_ir::{InstId, Item};
use dbgkeep_mir::dump::{Instruction, Numbering};

use super::criterion::{Criterion, Detail, Judgement, Loss, Verdict};
use super::evidence::show_items;
use crate::locate::{MachineView, ModuleView, VariableBit};
use crate::snapshots::callees;
use crate::symptom::MissingCode;

const MAX_EVIDENCE: usize = 6;

pub(crate) struct LineCriterion<'a> {
    pub code: &'a MissingCode<'a>,
    /// The machine function in which the code should have ended up.
    pub symbol: String,
}

/// What a snapshot has of a line, as evidence.
#[derive(Default)]
struct Remains {
    /// Whether a call has the line, or code that was inlined on it.
    has_call: bool,
    /// Calls of the line's callees that have no line.
    bare_calls: Vec<String>,
    code: Vec<String>,
}

impl From<Remains> for Judgement {
    fn from(remains: Remains) -> Self {
        let (verdict, mut evidence) = if !remains.has_call && !remains.bare_calls.is_empty() {
            (Verdict::Lost(Loss::CallWithoutLine), remains.bare_calls)
        } else if remains.code.is_empty() {
            (Verdict::Lost(Loss::LineGone), Vec::new())
        } else {
            (Verdict::Described, remains.code)
        };
        evidence.truncate(MAX_EVIDENCE);
        Self {
            evidence,
            ..verdict.into()
        }
    }
}

impl Criterion for LineCriterion<'_> {
    /// Until it is inlined, the code is in a function that the machine function calls.
    fn in_ir(&self, view: &ModuleView, _: Detail) -> Judgement {
        let module = view.module;
        let mut functions = Vec::from_iter(module.find_global(self.symbol.as_bytes()));
        let (mut remains, mut next) = (Remains::default(), 0);
        while let Some(&function) = functions.get(next).filter(|_| remains.code.is_empty()) {
            next += 1;
            let Some(body) = module.body(function) else {
                continue;
            };
            let line_of = |inst: InstId| body[inst].location.map_or(0, |at| module.node(at).line());
            let is_bare_call = |&inst: &InstId| {
                body.call(module, inst)
                    .is_some_and(|call| self.is_callee(call.name))
                    && line_of(inst) == 0
                    && module.subprogram_of(function).is_some()
            };
            let mut code = self.code.code_in(module, body);
            remains.has_call = code.any(|inst| {
                body.call(module, inst).is_some() || line_of(inst) != self.code.line.number
            });
            remains.code = show_items(
                module,
                body,
                self.code.code_in(module, body).map(Item::from),
            );
            (remains.bare_calls).extend(show_items(
                module,
                body,
                body.insts().filter(is_bare_call).map(Item::from),
            ));
            let mut further = callees(module, function);
            further.retain(|id| !functions.contains(id));
            functions.extend(further);
        }
        remains.into()
    }

    fn in_machine_code(&self, view: &MachineView, _: &Numbering, _: Detail) -> Judgement {
        let code = || view.dump.instructions().filter(|it| it.is_code());
        let show = |instruction: Instruction| instruction.to_string();
        let is_on_line = |instruction: &Instruction| {
            (instruction.frames()).any(|(file, point)| {
                self.code.is_at(point) && self.code.line.is_spelled(file.as_bytes())
            })
        };
        let is_bare_call = |&instruction: &Instruction| {
            // Any callee can be called through a register.
            let is_ours = (instruction.callee()).map_or(!self.code.callees.is_empty(), |name| {
                self.is_callee(name.as_bytes())
            });
            instruction.is_call() && is_ours && instruction.line() == 0
        };
        let remains = Remains {
            has_call: (code().filter(is_on_line)).any(|instruction| {
                instruction.is_call() || instruction.line() != self.code.line.number
            }),
            bare_calls: code().filter(is_bare_call).map(show).collect(),
            code: code().filter(is_on_line).map(show).collect(),
        };
        remains.into()
    }

    fn as_variable(&self) -> Option<&VariableBit> {
        None
    }

    fn as_line(&self) -> Option<u32> {
        Some(self.code.line.number)
    }
}

impl LineCriterion<'_> {
    fn is_callee(&self, name: &[u8]) -> bool {
        (self.code.callees.iter()).any(|callee| callee.as_bytes() == name)
    }
}

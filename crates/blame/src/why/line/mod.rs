//! Whether the line itself, or a call on it, lost its location.

mod calls;

use std::collections::VecDeque;

use dbgkeep_dwarf::{DebugInfo, Symbol};
use dbgkeep_ir::{Body, GlobalId, InstId, Item, Module};
use hashbrown::{HashMap, HashSet};

use super::file::SourceFile;
use super::findings::{Cause, FRONT_END, LineFinding, LineStatus, Stage};
use super::ir::{Views, is_code};
use super::machine::{self, MachineView, Numbering};
use super::stops::code_of_line;
use super::trail::{Focus, Trail, survivors};
use super::variables::{TOO_LARGE, one_unit_note};
use super::verdict::{Judgement, Loss, Verdict};
use super::walk::{self, Blame, Topic};
use super::{Error, Inquiry, explain, reproducer};
use crate::replay::machine::Instruction;
use crate::replay::{Build, callees};
use dbgkeep_driver::compile::Family;

const MAX_EVIDENCE: usize = 6;

/// The code of a line, or one call on it.
struct Line<'a> {
    file: &'a SourceFile,
    number: u32,
    /// The call's column.
    column: Option<u32>,
    callees: Vec<String>,
    /// Whether other code than the call has its location in the stock object.
    shares_location: bool,
    /// The machine function in which the code should have ended up.
    symbol: String,
}

/// `trail` is a replay that has been made for a variable.
pub(super) fn examine<'b>(
    inquiry: &Inquiry<'b>,
    trail: Option<Trail<'b>>,
    has_stops: bool,
    wants_reproducer: bool,
    notes: &mut Vec<String>,
) -> Result<LineFinding, Error> {
    let (file, number) = (inquiry.file, inquiry.question.line);
    let mut finding = LineFinding {
        file: inquiry.question.file.display().to_string(),
        number,
        status: if has_stops {
            LineStatus::Present
        } else {
            LineStatus::NoCode
        },
        cause: Cause::default(),
        text: file.line_text.clone(),
    };
    let mut line = Line {
        file,
        number,
        column: None,
        callees: Vec::new(),
        shares_location: false,
        symbol: String::new(),
    };
    let build = inquiry.build;
    let holder = line.holder_in(&build.module);
    let has_own_passes = build.compile.family == Family::Rustc && build.compile.is_optimized();
    if holder.is_none()
        && !has_stops
        && has_own_passes
        && line.holder_in(&build.unoptimized_module()?).is_some()
    {
        finding.status = LineStatus::Lost;
        (finding.cause.pass, finding.cause.stage) =
            (Some(FRONT_END.to_owned()), Some(Stage::FrontEnd));
        explain::lost_line(build, &mut finding, Some(Loss::LineGone));
    }
    if let Some((holder, body)) = holder
        && line.choose_calls(inquiry, body, has_stops)
    {
        (inquiry.progress)("replaying the passes on the line");
        let blame = line.blame(inquiry, trail, holder, wants_reproducer, notes)?;
        // A call that is gone from a line that is still there was inlined or found needless.
        if !has_stops || blame.loss == Some(Loss::CallWithoutLine) {
            (finding.status, finding.cause) = (LineStatus::Lost, blame.cause);
            explain::lost_line(inquiry.build, &mut finding, blame.loss);
        }
    }
    if !has_stops {
        let rows = inquiry
            .observed
            .iter()
            .flat_map(|info| info.rows_in_file(&file.path));
        let next = rows
            .filter(|row| row.is_statement && row.position.line > number)
            .map(|row| row.position.line)
            .min();
        explain::line_without_stop(&mut finding, next);
    }
    Ok(finding)
}

impl Line<'_> {
    fn holder_in<'m>(&self, module: &'m Module) -> Option<(GlobalId, &'m Body)> {
        (module.definitions()).find(|(_, body)| self.code_in(module, body).next().is_some())
    }

    fn code_in<'m>(&self, module: &'m Module, body: &'m Body) -> impl Iterator<Item = InstId> {
        body.insts().filter(move |&inst| {
            let mut frames = body[inst]
                .location
                .into_iter()
                .flat_map(|at| module.node(at).inlined_frames());
            frames.any(|frame| {
                self.is_at((frame.line(), frame.column().into())) && self.file.holds(frame)
            }) && is_code(module, body, inst)
        })
    }

    fn is_at(&self, (line, column): (u32, u32)) -> bool {
        line == self.number && self.column.is_none_or(|ours| ours == column)
    }

    /// Notes the line's calls. If the line has a stop, narrows it to a call that has none,
    /// and returns false if there is no such call.
    fn choose_calls(&mut self, inquiry: &Inquiry, body: &Body, has_stops: bool) -> bool {
        let mut calls = calls::on_line(inquiry, body, self.code_in(&inquiry.build.module, body));
        if has_stops {
            let columns = self.columns_in(&inquiry.observed);
            calls.retain(|call| {
                call.can_remain
                    && (!columns.contains(&call.column) || call.is_made_without_line(inquiry))
            });
            calls.truncate(1);
            self.column = calls.first().map(|call| call.column);
            self.shares_location = self.column.is_some_and(|column| columns.contains(&column));
        }
        self.callees = calls.into_iter().map(|call| call.callee).collect();
        !has_stops || self.column.is_some()
    }

    fn columns_in(&self, objects: &[&DebugInfo]) -> HashSet<u32> {
        let code = objects
            .iter()
            .flat_map(|info| code_of_line(info, &self.file.path, self.number));
        code.map(|(_, column)| column).collect()
    }

    fn is_lost_in(&self, object: &DebugInfo) -> bool {
        self.shares_location
            || !self
                .columns_in(&[object])
                .iter()
                .any(|&column| self.is_at((self.number, column)))
    }

    fn blame<'b>(
        &mut self,
        inquiry: &Inquiry<'b>,
        trail: Option<Trail<'b>>,
        holder: GlobalId,
        wants_reproducer: bool,
        notes: &mut Vec<String>,
    ) -> Result<Blame, Error> {
        let name = inquiry.build.module.global_name(holder);
        let mut trail = trail.filter(|trail| {
            trail
                .replay
                .watched
                .iter()
                .any(|watched| watched.as_bytes() == name)
        });
        let focus = focus(inquiry.build, holder);
        self.symbol.clone_from(
            &trail
                .as_ref()
                .map_or(&focus.symbols, |trail| &trail.symbols)[0],
        );
        if trail.is_none() {
            let focus = Focus {
                topics: vec![&*self],
                ..focus
            };
            trail = Trail::find(inquiry.build, &focus, |object| self.is_lost_in(object))?;
        }
        let Some(mut trail) = trail else {
            return Ok(Cause::unknown(TOO_LARGE).into());
        };
        if !self.is_lost_in(&trail.object) {
            return Ok(Cause::unknown(
                "the replay, of this function or with one codegen unit, keeps the line",
            )
            .into());
        }
        let mut blame = walk::blame(&mut trail, &self.symbol, &[self])?.remove(0);
        if self.column.is_none() || blame.loss == Some(Loss::CallWithoutLine) {
            notes.extend(trail.caveat().into_iter().chain(one_unit_note(inquiry)));
            if wants_reproducer && blame.cause.pass.is_some() {
                reproducer::write(inquiry, &trail.replay, self, &mut blame.cause, notes)?;
            }
        }
        Ok(blame)
    }

    fn is_callee(&self, name: &[u8]) -> bool {
        self.callees.iter().any(|callee| callee.as_bytes() == name)
    }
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
        Self { verdict, evidence }
    }
}

impl Topic for Line<'_> {
    /// Until it is inlined, the code is in a function that the machine function calls.
    fn in_ir(&self, views: &Views, _: bool) -> Judgement {
        let module = views.module;
        let mut functions = Vec::from_iter(module.find_global(self.symbol.as_bytes()));
        let (mut remains, mut next) = (Remains::default(), 0);
        while let Some(&function) = functions.get(next).filter(|_| remains.code.is_empty()) {
            next += 1;
            let Some(view) = views.of(function) else {
                continue;
            };
            let body = view.body;
            let line_of = |inst: InstId| body[inst].location.map_or(0, |at| module.node(at).line());
            let is_bare_call = |&inst: &InstId| {
                body.call(module, inst)
                    .is_some_and(|call| self.is_callee(call.name))
                    && line_of(inst) == 0
                    && module.subprogram_of(function).is_some()
            };
            let mut code = self.code_in(module, body);
            remains.has_call =
                code.any(|inst| body.call(module, inst).is_some() || line_of(inst) != self.number);
            remains.code = view.show(&self.code_in(module, body).map(Item::from).collect());
            (remains.bare_calls)
                .extend(view.show(&body.insts().filter(is_bare_call).map(Item::from).collect()));
            let mut further = callees(module, function);
            further.retain(|id| !functions.contains(id));
            functions.extend(further);
        }
        remains.into()
    }

    fn in_machine(&self, view: &MachineView, _: &Numbering) -> (Judgement, Vec<u32>) {
        let code = || {
            (view.dump.blocks.iter().flatten().copied()).filter(|instruction| instruction.is_code())
        };
        let line_of =
            |instruction: Instruction| instruction.frames().next().map_or(0, |(_, (line, _))| line);
        let is_on_line = |instruction: &Instruction| {
            (instruction.frames())
                .any(|(file, point)| self.is_at(point) && self.file.is_spelled(file.as_bytes()))
        };
        let is_bare_call = |&instruction: &Instruction| {
            let callee =
                (instruction.code.split_once('@')).and_then(|(_, rest)| rest.split(',').next());
            // Any callee can be called through a register.
            let is_ours = callee.map_or(!self.callees.is_empty(), |name| {
                self.is_callee(name.trim_matches('"').as_bytes())
            });
            instruction.is_call() && is_ours && line_of(instruction) == 0
        };
        let remains = Remains {
            has_call: (code().filter(is_on_line))
                .any(|instruction| instruction.is_call() || line_of(instruction) != self.number),
            bare_calls: code().filter(is_bare_call).map(machine::show).collect(),
            code: code().filter(is_on_line).map(machine::show).collect(),
        };
        (remains.into(), Vec::new())
    }

    fn is_variable(&self) -> bool {
        false
    }
}

/// The way from `holder` through its callers to the nearest function that has code of its own.
fn focus(build: &Build, holder: GlobalId) -> Focus<'static> {
    let (module, survivors) = (&build.module, survivors(build));
    let mut callers: HashMap<GlobalId, Vec<GlobalId>> = HashMap::new();
    for (caller, _) in module.definitions() {
        callees(module, caller)
            .into_iter()
            .for_each(|callee| callers.entry(callee).or_default().push(caller));
    }
    let (mut queue, mut reached_from) = (
        VecDeque::from([holder]),
        HashMap::<_, _>::from([(holder, None)]),
    );
    let mut root = holder;
    while let Some(function) = queue.pop_front() {
        if survivors.contains(module.global_name(function)) {
            root = function;
            break;
        }
        let unseen = callers.get(&function).into_iter().flatten();
        queue.extend(
            unseen.filter(|&&caller| reached_from.try_insert(caller, Some(function)).is_ok()),
        );
    }
    let name = |id| String::from_utf8_lossy(module.global_name(id)).into_owned();
    let mut watched: Vec<_> = std::iter::successors(Some(root), |id| reached_from[id])
        .map(name)
        .collect();
    // Once the last watched function is deleted nothing is printed, so one that stays is watched too.
    let has_own_code = |symbol: &&Symbol| {
        let function = build.object.function_at(symbol.addresses.start);
        function.is_some_and(|function| function.linkage_name() == symbol.name)
    };
    let mut staying = build.object.symbols().iter().filter(has_own_code);
    if !staying.clone().any(|symbol| symbol.name == watched[0]) {
        let caller = callers.get(&root).and_then(|all| all.first());
        watched.extend(
            caller
                .map(|&id| name(id))
                .or_else(|| Some(staying.next()?.name.clone())),
        );
    }
    Focus {
        topics: Vec::new(),
        symbols: vec![name(root)],
        watched,
        described: Vec::new(),
    }
}

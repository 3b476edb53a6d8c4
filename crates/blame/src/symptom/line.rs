//! Whether the line itself, or a call on it, has lost its location.

use std::fs;

use dbgkeep_driver::compile::Family;
use dbgkeep_dwarf::DebugInfo;
use dbgkeep_ir::debug::availability::is_code;
use dbgkeep_ir::{Body, GlobalId, InstId, Module};
use dbgkeep_mir::dump::LineColumn;
use hashbrown::HashSet;

use crate::error::Error;
use crate::locate::code_of_line;
use crate::stock::{Build, Debuggee, SourceLine, references_to};

pub(crate) enum LineSymptom<'a> {
    Present,
    /// The front end makes no code for it.
    NoCode,
    /// rustc makes code for it only when it does not optimise.
    RemovedByFrontEnd,
    /// The front end's IR has code on the line in this function, and the stock object does not.
    Missing(GlobalId, MissingCode<'a>),
}

/// The code of a line, or one call on it.
pub(crate) struct MissingCode<'a> {
    pub line: &'a SourceLine,
    /// The call's column.
    pub column: Option<u32>,
    /// The name is empty for a call through a pointer.
    pub callees: Vec<String>,
    /// Whether other code than the call has its location in the stock object.
    shares_location: bool,
}

impl<'a> LineSymptom<'a> {
    pub fn of(debuggee: &Debuggee, line: &'a SourceLine, has_stops: bool) -> Result<Self, Error> {
        let build = &*debuggee.build;
        let mut code = MissingCode {
            line,
            column: None,
            callees: Vec::new(),
            shares_location: false,
        };
        let Some((holder, body)) = code.holder_in(&build.module) else {
            let has_own_passes =
                build.compile.family == Family::Rustc && build.compile.is_optimized();
            return Ok(if has_stops {
                Self::Present
            } else if has_own_passes
                && code
                    .holder_in(&build.module_with(&build.compile.unoptimized_flags())?)
                    .is_some()
            {
                Self::RemovedByFrontEnd
            } else {
                Self::NoCode
            });
        };
        let calls = code.calls_in(&build.module, body);
        if !has_stops {
            code.callees = calls.into_iter().map(|(_, callee)| callee).collect();
            return Ok(Self::Missing(holder, code));
        }
        let (columns, with_code) = (
            code.columns_in(&debuggee.objects()?),
            build.functions_with_code(),
        );
        let is_missing = |(column, callee): &(u32, String)| {
            let defined =
                (build.module.find_global(callee.as_bytes())).and_then(|id| build.module.body(id));
            // A call of a function that has no code of its own was inlined.
            (defined.is_none() || with_code.contains(callee.as_bytes()))
                && (!columns.contains(column) || is_called_without_line(build, callee, line.number))
        };
        let Some((column, callee)) = calls.into_iter().find(is_missing) else {
            return Ok(Self::Present);
        };
        (code.column, code.callees) = (Some(column), vec![callee]);
        code.shares_location = columns.contains(&column);
        Ok(Self::Missing(holder, code))
    }
}

impl MissingCode<'_> {
    pub fn is_at(&self, (line, column): LineColumn) -> bool {
        line == self.line.number && self.column.is_none_or(|ours| ours == column)
    }

    pub fn is_missing_in(&self, object: &DebugInfo) -> bool {
        let is_ours = |&column: &u32| self.is_at((self.line.number, column));
        self.shares_location || !self.columns_in(&[object]).iter().any(is_ours)
    }

    pub fn code_in<'m>(&self, module: &'m Module, body: &'m Body) -> impl Iterator<Item = InstId> {
        body.insts().filter(move |&inst| {
            let mut frames = body[inst]
                .location
                .into_iter()
                .flat_map(|at| module.node(at).inlined_frames());
            frames.any(|frame| {
                self.is_at((frame.line(), frame.column().into())) && self.line.is_file_of(frame)
            }) && is_code(module, body, inst)
        })
    }

    fn holder_in<'m>(&self, module: &'m Module) -> Option<(GlobalId, &'m Body)> {
        (module.definitions()).find(|(_, body)| self.code_in(module, body).next().is_some())
    }

    /// The column and the callee of each call that the source makes on the line.
    fn calls_in(&self, module: &Module, body: &Body) -> Vec<(u32, String)> {
        let call = |inst| {
            let callee = body.call(module, inst)?.name;
            let location = module.metadata.location(body[inst].location?)?;
            (location.line == self.line.number && !callee.starts_with(b"llvm.")).then(|| {
                (
                    location.column.into(),
                    String::from_utf8_lossy(callee).into(),
                )
            })
        };
        self.code_in(module, body).filter_map(call).collect()
    }

    fn columns_in(&self, objects: &[&DebugInfo]) -> HashSet<u32> {
        let code = objects
            .iter()
            .flat_map(|info| code_of_line(info, &self.line.path, self.line.number));
        code.map(|(_, column)| column).collect()
    }
}

/// Whether the stock object calls `callee` without a line, and never on `line`.
/// The line table does not tell, since a jump can be left with the call's very location.
fn is_called_without_line(build: &Build, callee: &str, line: u32) -> bool {
    let object = fs::read(&build.object_path).unwrap_or_default();
    let line_at = |(function, offset): (String, u64)| {
        let symbol = (build.object.symbols().iter()).find(|symbol| symbol.name == function)?;
        let frames = build.object.frames_at(symbol.addresses.start + offset);
        Some(frames.first()?.position.line)
    };
    let references = references_to(&object, callee).into_iter().flatten();
    let lines: Vec<_> = references.filter_map(line_at).collect();
    lines.contains(&0) && !lines.contains(&line)
}

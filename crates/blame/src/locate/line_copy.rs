//! Names a stop and a variable in terms that hold in every snapshot, from the front end to DWARF.

use dbgkeep_dwarf::{DebugInfo, Frame};
use dbgkeep_mir::dump::LineColumn;

use crate::stock::without_unit_suffix;

/// One copy of a line. Inlining makes one for each call, and cloning one for each clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LineCopy {
    pub point: LineColumn,
    /// The calls through which it is inlined, innermost first.
    pub calls: Vec<LineColumn>,
    /// The names that IR may have for the function that holds the line, then for each caller.
    pub functions: Vec<Vec<String>>,
    pub extent: Extent,
    /// For an address: its position in each function that is inlined on the line, innermost first.
    pub inlined_code: Vec<LineColumn>,
    /// For a call without a line, which is known by this in the snapshots where it still has one.
    pub callee: Option<String>,
}

/// Which of the instructions at a copy's position a stop stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Extent {
    /// Those with which the line starts, as for a breakpoint.
    LineStart,
    /// The first ones at the position of an address.
    First,
    /// Any. No snapshot tells which of them became the one at the address.
    All,
    /// The calls, as for a return address.
    Calls,
}

/// What sets an instruction apart, when it is to stand for a stop.
#[derive(Clone, Copy)]
pub(crate) struct InstructionKind<'a> {
    pub is_plain_jump: bool,
    /// For a call. It is empty for one through a pointer.
    pub callee: Option<&'a [u8]>,
}

/// One bit of a variable in a copy of a line. A fragment describes all of a scalar or none of it.
#[derive(Clone, Debug)]
pub(crate) struct VariableBit {
    pub copy: LineCopy,
    pub name: String,
    pub declared_line: u32,
    pub bit: u64,
    /// Whether the stock DWARF has a location there for any part of the variable.
    pub has_location: bool,
    pub is_global: bool,
    /// The fault is an expression that a debugger fails on, so a record with one describes nothing.
    pub must_evaluate: bool,
}

/// How well an instruction stands for a stop; the greatest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fit {
    /// False for a copy that a later pass merged into the stop's.
    is_same_copy: bool,
    /// A jump often leaves no code.
    is_not_jump: bool,
    has_column: bool,
    /// Whether it is in no other inlined code than the stop is, and in how much of that.
    inlined_code: (bool, usize),
    is_wanted_call: bool,
}

impl LineCopy {
    /// `frames` are all those at the address, and the one with index `on_line` has the line.
    pub fn of(
        info: &DebugInfo,
        address: u64,
        frames: &[Frame],
        on_line: usize,
        extent: Extent,
    ) -> Self {
        let (inner, frames) = frames.split_at(on_line);
        let inner = if extent == Extent::LineStart {
            &[]
        } else {
            inner
        };
        let point = |frame: &Frame| (frame.position.line, frame.position.column);
        let mut functions: Vec<_> = (frames.iter())
            .map(|frame| vec![frame.function.linkage_name().into_owned()])
            .collect();
        // A clone such as `f.resume` starts out as part of `f`, and merged functions share a symbol.
        let outermost = functions.last_mut().expect("a stop has a frame");
        let symbols = info
            .symbols()
            .iter()
            .filter(|symbol| symbol.addresses.contains(&address));
        let mut symbols: Vec<_> = symbols
            .map(|symbol| without_unit_suffix(&symbol.name).to_owned())
            .collect();
        if !symbols.contains(&outermost[0]) {
            symbols.append(outermost);
            *outermost = symbols;
        }
        let origin = outermost[0]
            .rsplit_once('.')
            .map(|parts| parts.0.to_owned());
        outermost.extend(origin.filter(|origin| !outermost.contains(origin)));
        // A debugger shows the line of the code in front of it, which says nothing of this call.
        let has_no_line = extent == Extent::Calls
            && on_line == 0
            && info.row_at(address).is_some_and(|it| it.position.line == 0);
        let callee = info.callee_before(address + 1).filter(|_| has_no_line);
        Self {
            callee: callee.map(|it| without_unit_suffix(&it.name).to_owned()),
            point: if has_no_line {
                (0, 0)
            } else {
                point(&frames[0])
            },
            calls: frames[1..].iter().map(point).collect(),
            functions,
            extent,
            inlined_code: inner.iter().map(point).collect(),
        }
    }

    pub fn line(&self) -> u32 {
        self.point.0
    }

    /// The symbol of the machine function.
    pub fn symbol(&self) -> &str {
        &self.functions[self.calls.len()][0]
    }

    /// The `resume` of `f.resume`. Rust's symbols spell `::` as two dots.
    pub fn clone_suffix(&self) -> Option<&str> {
        let (origin, suffix) = self.symbol().rsplit_once('.')?;
        Some(suffix).filter(|_| !origin.ends_with('.'))
    }

    /// Whether a line in another build of the program is in the same copy of the function.
    pub fn is_same_copy(&self, other: &Self) -> bool {
        self.calls == other.calls && self.symbol() == other.symbol()
    }

    /// The copy as it is while only its first `depth` calls have been inlined.
    pub fn inlined_to(&self, depth: usize) -> Self {
        Self {
            calls: self.calls[..depth].to_vec(),
            functions: self.functions[..=depth].to_vec(),
            ..self.clone()
        }
    }

    /// Whether the two name one stop, in this build or another.
    pub fn is_same_stop(&self, other: &Self) -> bool {
        self.is_same_copy(other)
            && (self.point, &self.inlined_code) == (other.point, &other.inlined_code)
    }

    /// Every name of every function that holds the line at some time.
    pub fn function_names(&self) -> Vec<String> {
        let mut names = self.functions.concat();
        names.sort();
        names.dedup();
        names
    }

    /// How well a location fits this copy when only the first `depth` calls have been inlined,
    /// and which of its frames, innermost first, is the one on the line.
    pub fn fit(
        &self,
        frames: &[LineColumn],
        depth: usize,
        kind: InstructionKind,
    ) -> Option<(Fit, usize)> {
        let index = frames.len().checked_sub(depth + 1)?;
        let calls = || frames[index + 1..].iter().zip(&self.calls);
        // Merging takes from a call its column, or its line too.
        let can_become = |(call, merged): (&LineColumn, &LineColumn)| {
            [*call, (call.0, 0), (0, 0)].contains(merged)
        };
        let pairs = frames[..index]
            .iter()
            .rev()
            .zip(self.inlined_code.iter().rev());
        let shared = pairs.take_while(|(theirs, ours)| theirs == ours).count();
        let fit = Fit {
            is_same_copy: calls().all(|(call, ours)| call == ours),
            is_not_jump: !kind.is_plain_jump,
            has_column: frames[index].1 == self.point.1,
            inlined_code: (shared == index, shared),
            is_wanted_call: kind.callee.is_some() && self.extent == Extent::Calls,
        };
        let is_there = match &self.callee {
            Some(callee) => kind.callee == Some(callee.as_bytes()),
            None => frames[index].0 == self.point.0,
        };
        (is_there && calls().all(can_become)).then_some((fit, index))
    }
}

impl Fit {
    /// Those of the candidates that fit best, in their order.
    pub fn best<T>(candidates: Vec<(Self, T)>) -> Vec<T> {
        let best = candidates.iter().map(|(fit, _)| *fit).max();
        let is_best = |(fit, candidate)| (Some(fit) == best).then_some(candidate);
        candidates.into_iter().filter_map(is_best).collect()
    }
}

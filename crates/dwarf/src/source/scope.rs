//! Functions, inlined calls and blocks, and the frames that a debugger makes of them.

use std::borrow::Cow;
use std::ops::Range;

use dbgkeep_ir::Id;

use super::tree::{ScopeIndex, ScopeKind, ScopeNode, Tree};
use super::{LineRow, SourcePosition, Variable};
use crate::debug_info::Unit;
use crate::entry::Entry;
use crate::{DebugInfo, Error};

/// A function's code, an inlined copy of a function, or a block in either.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub(crate) unit: Unit<'a>,
    pub(crate) tree: &'a Tree,
    pub(crate) index: ScopeIndex,
}

/// One line of a backtrace.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    /// The function, or its inlined copy.
    pub function: Scope<'a>,
    /// The innermost block of `function` that holds the address.
    pub block: Scope<'a>,
    /// Where the frame is stopped. For an outer frame, that is the inlined call.
    pub position: SourcePosition<'a>,
}

impl DebugInfo {
    /// The frames at an address, innermost first. All but the last are inlined.
    pub fn frames_at(&self, address: u64) -> Vec<Frame<'_>> {
        let mut position = self.position_at(address).unwrap_or_default();
        let mut frames = Vec::new();
        let mut next = self.scope_at(address);
        while let Some(block) = next {
            let function = block.frame();
            frames.push(Frame {
                function,
                block,
                position,
            });
            position = function.call_position();
            next = function.parent();
        }
        frames
    }

    /// The innermost scope at an address.
    pub fn scope_at(&self, address: u64) -> Option<Scope<'_>> {
        let unit = self.unit_at(address)?;
        let tree = unit.tree().ok()?;
        let index = tree.innermost_at(address)?;
        Some(Scope { unit, tree, index })
    }

    /// The function whose machine code holds an address.
    pub fn function_at(&self, address: u64) -> Option<Scope<'_>> {
        let unit = self.unit_at(address)?;
        let tree = unit.tree().ok()?;
        let index = tree.function_at(address)?;
        Some(Scope { unit, tree, index })
    }
}

impl<'a> Frame<'a> {
    /// The variables in scope, innermost first: of two with one name, the first hides the second.
    pub fn variables(&self) -> Vec<Variable<'a>> {
        self.scopes().flat_map(Scope::variables).collect()
    }

    /// Whether a block that has no code in this copy declares the name. gdb puts the variables of
    /// such a block into the scope around it, as optimised out.
    pub fn has_in_lost_block(&self, name: &str) -> bool {
        let is_block = |it: &Entry| it.tag() == gimli::DW_TAG_lexical_block;
        self.scopes().any(|scope| {
            let copies = scope
                .descendants()
                .map(|it| it.entry().abstract_origin().id());
            let kept: hashbrown::HashSet<_> = copies.collect();
            let mut pending = Vec::from_iter(scope.entry().reference(gimli::DW_AT_abstract_origin));
            while let Some(parent) = pending.pop() {
                for block in parent
                    .children()
                    .filter(|it| is_block(it) && !kept.contains(&it.id()))
                {
                    if block
                        .children()
                        .any(|it| it.name().is_some_and(|it| it == name))
                    {
                        return true;
                    }
                    pending.push(block);
                }
            }
            false
        })
    }

    fn scopes(&self) -> impl Iterator<Item = Scope<'a>> {
        let outer = |scope: &Scope<'a>| scope.parent().filter(|_| scope.is_block());
        std::iter::successors(Some(self.block), outer)
    }

    /// The variable that a debugger means by `name`.
    pub fn variable(&self, name: &str) -> Option<Variable<'a>> {
        (self.variables().into_iter()).find(|variable| variable.name() == name)
    }
}

impl<'a> Scope<'a> {
    /// Tells the scopes of one file apart.
    pub fn id(self) -> u64 {
        (self.unit.index.index() as u64) << 32 | self.index.index() as u64
    }

    /// The function's name as its source spells it, without namespaces.
    pub fn name(self) -> Cow<'a, str> {
        self.frame().entry().name().unwrap_or("??".into())
    }

    /// The function's demangled name, with namespaces.
    pub fn qualified_name(self) -> Cow<'a, str> {
        self.frame().entry().qualified_name()
    }

    /// The function's name in the symbol table and in LLVM IR.
    pub fn linkage_name(self) -> Cow<'a, str> {
        let mangled = self.frame().entry().linkage_name();
        mangled.map_or_else(|| self.name(), String::from_utf8_lossy)
    }

    /// The line on which the function is declared.
    pub fn declared_line(self) -> u32 {
        self.frame().entry().declared_line()
    }

    pub fn declared_file(self) -> &'a str {
        self.frame().entry().declared_file()
    }

    /// Whether the optimiser is known to have removed none of the function's results.
    ///
    /// LLVM marks a function from which it did with `DW_CC_nocall`, but not if it is a method.
    pub fn keeps_results(self) -> bool {
        let changed = gimli::AttributeValue::CallingConvention(gimli::DW_CC_nocall);
        self.frame().entry().origins().all(|entry| {
            !entry.has(gimli::DW_AT_specification)
                && entry.attribute(gimli::DW_AT_calling_convention) != Some(changed)
        })
    }

    pub fn is_inlined(self) -> bool {
        self.frame().node().kind == ScopeKind::Inlined
    }

    pub fn is_rust(self) -> bool {
        self.unit.is_rust()
    }

    /// The addresses of the scope's code, in order.
    pub fn ranges(self) -> &'a [Range<u64>] {
        self.tree.ranges(self.index)
    }

    /// Where a function starts. Its cold part may lie at a lower address.
    pub fn entry_address(self) -> Option<u64> {
        let listed = self.entry().attribute(gimli::DW_AT_ranges);
        match listed.and_then(|list| self.unit.gimli().attr_ranges(list).ok()?) {
            Some(mut list) => Some(list.next().ok()??.begin),
            None => Some(self.ranges().first()?.start),
        }
    }

    pub fn parent(self) -> Option<Self> {
        self.node().parent.map(|index| self.at(index))
    }

    /// The function whose machine code this scope is part of.
    pub fn machine_function(self) -> Self {
        self.at(self.node().function)
    }

    /// The frame that this function or inlined copy has at an address of its code.
    pub fn frame_at(self, address: u64) -> Option<Frame<'a>> {
        let mut frames = self.unit.info.frames_at(address).into_iter();
        frames.find(|frame| frame.function.id() == self.id())
    }

    /// This scope and every scope within it, inlined ones included.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index.index()..self.node().end.index()).map(move |it| self.at(Id::from_index(it)))
    }

    /// The named variables declared in this very scope.
    ///
    /// A copy of a function leaves out those that it lost altogether. Like gdb, we take
    /// them from the abstract function.
    pub fn variables(self) -> Vec<Variable<'a>> {
        let variable = |entry| Variable { entry, scope: self };
        let own = self.tree.variables_of(self.index).iter();
        let mut all: Vec<_> = own.map(|at| variable(self.unit.entry(at.offset))).collect();
        if let Some(origin) = self.entry().reference(gimli::DW_AT_abstract_origin) {
            let kept: hashbrown::HashSet<_> =
                (all.iter().map(|own| own.entry.abstract_origin().id())).collect();
            let lost = origin.children().filter(|child| {
                let tags = [gimli::DW_TAG_variable, gimli::DW_TAG_formal_parameter];
                tags.contains(&child.tag()) && !kept.contains(&child.id())
            });
            all.extend(lost.map(variable));
        }
        all.retain(|variable| variable.entry.name().is_some());
        all
    }

    /// The rows that start within the scope's code.
    pub fn rows(self) -> impl Iterator<Item = LineRow<'a>> {
        let lines = self.unit.lines();
        let rows = self.ranges().iter().flat_map(|range| lines.within(range));
        (rows.filter(|row| !row.ends_sequence)).map(move |row| row.resolve(self.unit))
    }

    /// The first address after a function's prologue, where its parameters are in place.
    pub fn body_address(self) -> Option<u64> {
        let entry = self.entry_address()?;
        let range = self.ranges().iter().find(|at| at.contains(&entry))?;
        let rows = self.unit.lines().within(range);
        let marked = rows.iter().find(|row| row.ends_prologue);
        // gcc marks nothing; its second row starts the body.
        let second = || rows.iter().filter(|row| !row.ends_sequence).nth(1);
        Some(marked.or_else(second).map_or(entry, |row| row.address))
    }

    /// The function or inlined call that this scope is, or is a block of.
    pub(crate) fn frame(self) -> Self {
        self.at(self.node().frame)
    }

    /// Whether it is a block, and not a function or an inlined call.
    pub fn is_block(self) -> bool {
        self.node().kind == ScopeKind::Block
    }

    pub(crate) fn entry(self) -> Entry<'a> {
        self.unit.entry(self.node().offset)
    }

    /// Where an inlined copy is called.
    pub fn call_position(self) -> SourcePosition<'a> {
        let number = |name| self.entry().number(name);
        SourcePosition {
            file: number(gimli::DW_AT_call_file).map_or("", |index| self.unit.file(index)),
            line: number(gimli::DW_AT_call_line).unwrap_or(0) as u32,
            column: number(gimli::DW_AT_call_column).unwrap_or(0) as u32,
        }
    }

    fn at(self, index: ScopeIndex) -> Self {
        Self { index, ..self }
    }

    fn node(self) -> &'a ScopeNode {
        &self.tree.scopes[self.index]
    }
}

impl<'a> Unit<'a> {
    /// The functions that have code, in the order of their entries.
    pub(crate) fn functions(self) -> Result<impl Iterator<Item = Scope<'a>>, Error> {
        let (unit, tree) = (self, self.tree()?);
        let scopes = tree
            .scopes
            .ids()
            .map(move |index| Scope { unit, tree, index });
        Ok(scopes.filter(|scope| scope.node().kind == ScopeKind::Function))
    }

    pub(crate) fn is_rust(self) -> bool {
        let language = self.root().attribute(gimli::DW_AT_language);
        language == Some(gimli::AttributeValue::Language(gimli::DW_LANG_Rust))
    }
}

//! One pass over a unit, which keeps its scopes and notes where its variables and calls are.

use std::ops::Range;

use dbgkeep_ir::{Id, IdMap};
use gimli::{Abbreviation, AttributeValue, EntriesRaw, UnitOffset, UnitRef};

use crate::Reader;
use crate::allowance::Allowance;
use crate::debug_info::{Unit, find_range, sorted_by_start};
use crate::error::{MAX_DEPTH, UnitError};

dbgkeep_ir::ids! {
    /// A scope's place in its unit's [`Tree`].
    pub(crate) ScopeIndex,
}

impl ScopeIndex {
    fn next(self) -> Self {
        Self::at(self.index() + 1)
    }
}

#[derive(Default)]
pub(crate) struct Tree {
    /// In preorder, so that a scope's descendants follow it.
    pub scopes: IdMap<ScopeIndex, ScopeNode>,
    /// Ordered by scope.
    pub variables: Vec<VariableNode>,
    /// Ordered by function.
    pub calls: Vec<CallNode>,
    ranges: Vec<Range<u64>>,
    functions: Vec<(Range<u64>, ScopeIndex)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum ScopeKind {
    Function,
    Inlined,
    Block,
}

pub(crate) struct ScopeNode {
    pub offset: UnitOffset,
    pub kind: ScopeKind,
    /// `None` for a function, even a nested one.
    pub parent: Option<ScopeIndex>,
    /// The function or inlined call that this scope is, or is a block of.
    pub frame: ScopeIndex,
    /// The function whose machine code this is.
    pub function: ScopeIndex,
    /// The index after the last descendant.
    pub end: ScopeIndex,
    pub declares_type: bool,
    ranges: Range<u32>,
}

pub(crate) struct VariableNode {
    pub offset: UnitOffset,
    pub scope: ScopeIndex,
    pub is_parameter: bool,
}

pub(crate) struct CallNode {
    pub offset: UnitOffset,
    pub function: ScopeIndex,
}

/// What the children of an open entry belong to.
#[derive(Clone, Copy)]
enum Parent {
    /// Outside any code: the unit, a namespace, a type, a declaration or an abstract function.
    Nothing,
    Scope(ScopeIndex),
    /// An entry within a scope that is no scope itself, such as a parameter pack.
    Within(ScopeIndex),
}

impl Tree {
    pub fn read(unit: Unit, allowance: &Allowance) -> Result<Self, UnitError> {
        let (mut tree, mut meter) = (Self::default(), allowance.meter());
        let mut raw = unit.gimli().unit.entries_raw(None)?;
        let mut open: Vec<Parent> = Vec::new();
        while !raw.is_empty() {
            let offset = raw.next_offset();
            let Some(abbreviation) = raw.read_abbreviation()? else {
                if let Some(Parent::Scope(closed)) = open.pop() {
                    tree.scopes[closed].end = ScopeIndex::at(tree.scopes.len());
                }
                continue;
            };
            let scope = match open.last() {
                Some(&(Parent::Scope(scope) | Parent::Within(scope))) => Some(scope),
                _ => None,
            };
            let earlier_ranges = tree.ranges.len();
            let parent = tree.add(unit.gimli(), &mut raw, abbreviation, offset, scope)?;
            // An attribute can take no room in the entry.
            meter.spend(abbreviation.attributes().len())?;
            meter.spend(size_of_val(&tree.ranges[earlier_ranges..]))?;
            if abbreviation.has_children() {
                open.push(parent);
            }
            if open.len() > MAX_DEPTH {
                return Err(UnitError::TooDeep);
            }
        }
        tree.variables.sort_by_key(|variable| variable.scope);
        tree.calls.sort_by_key(|call| call.function);
        tree.functions.retain(|(at, _)| unit.info.is_code(at.start));
        tree.functions = sorted_by_start(tree.functions);
        Ok(tree)
    }

    /// Sorted, and without empty ranges.
    pub fn ranges(&self, scope: ScopeIndex) -> &[Range<u64>] {
        let ranges = &self.scopes[scope].ranges;
        &self.ranges[ranges.start as usize..ranges.end as usize]
    }

    pub fn variables_of(&self, scope: ScopeIndex) -> &[VariableNode] {
        let start = self.variables.partition_point(|node| node.scope < scope);
        let rest = &self.variables[start..];
        &rest[..rest.partition_point(|node| node.scope == scope)]
    }

    pub fn function_at(&self, address: u64) -> Option<ScopeIndex> {
        find_range(&self.functions, address).copied()
    }

    pub fn innermost_at(&self, address: u64) -> Option<ScopeIndex> {
        let mut found = self.function_at(address)?;
        let mut next = found.next();
        while next < self.scopes[found].end {
            let node = &self.scopes[next];
            let holds = self.ranges(next).iter().any(|at| at.contains(&address));
            if holds && node.parent.is_some() {
                found = next;
                next = next.next();
            } else {
                next = node.end;
            }
        }
        Some(found)
    }

    fn add<'a>(
        &mut self,
        unit: UnitRef<Reader<'a>>,
        raw: &mut EntriesRaw<Reader<'a>>,
        abbreviation: &Abbreviation,
        offset: UnitOffset,
        scope: Option<ScopeIndex>,
    ) -> gimli::Result<Parent> {
        let specs = abbreviation.attributes();
        let has = |name| specs.iter().any(|spec| spec.name() == name);
        let kind = match (abbreviation.tag(), scope) {
            (gimli::DW_TAG_subprogram, _) => (has(gimli::DW_AT_low_pc) || has(gimli::DW_AT_ranges))
                .then_some(ScopeKind::Function),
            (gimli::DW_TAG_inlined_subroutine, Some(_)) => Some(ScopeKind::Inlined),
            (gimli::DW_TAG_lexical_block, Some(_)) => Some(ScopeKind::Block),
            _ => None,
        };
        if let Some(kind) = kind {
            let ranges = self.read_ranges(unit, raw, abbreviation)?;
            return Ok(Parent::Scope(self.add_scope(offset, kind, scope, ranges)));
        }
        raw.skip_attributes(specs)?;
        let Some(scope) = scope else {
            return Ok(Parent::Nothing);
        };
        match abbreviation.tag() {
            tag @ (gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter)
                if !has(gimli::DW_AT_declaration) =>
            {
                self.variables.push(VariableNode {
                    offset,
                    scope,
                    is_parameter: tag == gimli::DW_TAG_formal_parameter,
                });
            }
            gimli::DW_TAG_call_site | gimli::DW_TAG_GNU_call_site => {
                let function = self.scopes[scope].function;
                self.calls.push(CallNode { offset, function });
            }
            gimli::DW_TAG_typedef => self.scopes[scope].declares_type = true,
            gimli::DW_TAG_subprogram | gimli::DW_TAG_subroutine_type => return Ok(Parent::Nothing),
            _ => {}
        }
        Ok(Parent::Within(scope))
    }

    fn add_scope(
        &mut self,
        offset: UnitOffset,
        kind: ScopeKind,
        parent: Option<ScopeIndex>,
        ranges: Range<u32>,
    ) -> ScopeIndex {
        let index = ScopeIndex::at(self.scopes.len());
        let parent = parent.filter(|_| kind != ScopeKind::Function);
        let outer = parent.map(|parent| &self.scopes[parent]);
        let block_of = outer.filter(|_| kind == ScopeKind::Block);
        self.scopes.push(ScopeNode {
            offset,
            kind,
            parent,
            frame: block_of.map_or(index, |outer| outer.frame),
            function: outer.map_or(index, |outer| outer.function),
            end: index.next(),
            declares_type: false,
            ranges,
        });
        if kind == ScopeKind::Function {
            let ranges = self.ranges(index).to_vec();
            (self.functions).extend(ranges.into_iter().map(|range| (range, index)));
        }
        index
    }

    fn read_ranges<'a>(
        &mut self,
        unit: UnitRef<Reader<'a>>,
        raw: &mut EntriesRaw<Reader<'a>>,
        abbreviation: &Abbreviation,
    ) -> gimli::Result<Range<u32>> {
        let first = self.ranges.len();
        let (mut low, mut high) = (None, None);
        for &spec in abbreviation.attributes() {
            match spec.name() {
                gimli::DW_AT_low_pc => {
                    low = unit.attr_address(raw.read_attribute(spec)?.value())?
                }
                gimli::DW_AT_high_pc => high = Some(raw.read_attribute(spec)?.value()),
                gimli::DW_AT_ranges => {
                    let list = unit.attr_ranges(raw.read_attribute(spec)?.value())?;
                    for range in list.into_iter().flatten() {
                        let range = range?;
                        self.ranges.push(range.begin..range.end);
                    }
                }
                _ => raw.skip_attributes(&[spec])?,
            }
        }
        if let (Some(low), Some(high)) = (low, high) {
            let end = match high {
                AttributeValue::Udata(size) => low.checked_add(size),
                address => unit.attr_address(address)?,
            };
            (self.ranges).extend(end.filter(|&end| low < end).map(|end| low..end));
        }
        self.ranges[first..].sort_unstable_by_key(|range| range.start);
        Ok(first as u32..self.ranges.len() as u32)
    }
}

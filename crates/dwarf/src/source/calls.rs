//! Call sites, which supply the values that registers had when a function was entered.

use gimli::Register;
use hashbrown::{HashMap, HashSet};

use super::call_graph::FunctionKey;
use super::{Location, RegisterSet, Scope, Tree};
use crate::DebugInfo;
use crate::debug_info::Unit;
use crate::entry::Entry;

#[derive(Clone, Copy)]
pub(crate) struct CallSite<'a>(pub Entry<'a>);

impl<'a> CallSite<'a> {
    pub fn callee(self) -> Option<Entry<'a>> {
        (self.0.reference(gimli::DW_AT_call_origin))
            .or_else(|| self.0.reference(gimli::DW_AT_abstract_origin))
    }

    /// How to compute the target of an indirect call.
    pub fn target(self) -> Option<Location<'a>> {
        (self.0.location(gimli::DW_AT_call_target, 0))
            .or_else(|| self.0.location(gimli::DW_AT_GNU_call_site_target, 0))
    }

    /// The registers that hold arguments, each with the expression for its value.
    pub fn arguments(self) -> impl Iterator<Item = (Register, Location<'a>)> {
        self.parameters().map(|it| (it.1, it.2))
    }

    /// The same, each after its own entry.
    pub fn parameters(self) -> impl Iterator<Item = (Entry<'a>, Register, Location<'a>)> {
        self.0.children().filter_map(|parameter| {
            let value = (parameter.location(gimli::DW_AT_call_value, 0))
                .or_else(|| parameter.location(gimli::DW_AT_GNU_call_site_value, 0))?;
            let register = parameter.location(gimli::DW_AT_location, 0)?.register()?;
            Some((parameter, register, value))
        })
    }

    pub fn return_address(self) -> Option<u64> {
        (self.0.address(gimli::DW_AT_call_return_pc))
            .or_else(|| self.0.address(gimli::DW_AT_low_pc))
    }

    pub fn is_tail_call(self) -> bool {
        self.0.has(gimli::DW_AT_call_tail_call) || self.0.has(gimli::DW_AT_GNU_tail_call)
    }
}

impl Unit<'_> {
    /// For each function that this unit calls by name, the arguments that some call describes.
    pub(crate) fn supplied_arguments(self, tree: &Tree) -> Vec<(FunctionKey, RegisterSet)> {
        let mut by_callee = HashMap::new();
        for node in &tree.calls {
            let call = CallSite(self.entry(node.offset));
            let mut registers = RegisterSet::default();
            (call.arguments()).for_each(|(register, _)| registers.insert(register));
            if !registers.is_empty()
                && let Some(callee) = call.callee()
            {
                let (_, known) = by_callee.entry(callee.id()).or_insert((callee, registers));
                known.extend(registers);
            }
        }
        let keyed = |(callee, registers)| Some((FunctionKey::of(callee)?, registers));
        by_callee.into_values().filter_map(keyed).collect()
    }
}

impl<'a> Scope<'a> {
    /// The calls in a function's machine code.
    pub(crate) fn call_sites(self) -> impl Iterator<Item = CallSite<'a>> {
        let calls = &self.tree.calls;
        let rest = &calls[calls.partition_point(|node| node.function < self.index)..];
        let own = rest.iter().take_while(move |it| it.function == self.index);
        own.map(move |node| CallSite(self.unit.entry(node.offset)))
    }

    /// The registers whose entry values some direct call of this function supplies.
    pub(crate) fn supplied(self) -> RegisterSet {
        let info = self.unit.info;
        let supplied = info.call_graph.supplied.get_or_init(|| {
            let mut all: HashMap<_, RegisterSet> = HashMap::new();
            for (unit, tree) in info.trees() {
                for (key, registers) in unit.supplied_arguments(tree) {
                    all.entry(key).or_default().extend(registers);
                }
            }
            all
        });
        let found = FunctionKey::of(self.entry()).and_then(|key| supplied.get(&key).copied());
        found.unwrap_or_default()
    }

    /// Whether every direct call supplies these registers, and each caller that only passes on one
    /// of its own is supplied in turn. At most `budget` calls are looked at.
    pub(crate) fn is_always_supplied(self, needed: RegisterSet, budget: &mut usize) -> bool {
        let info = self.unit.info;
        let by_callee = info.call_graph.by_callee.get_or_init(|| {
            let mut all: HashMap<_, Vec<_>> = HashMap::new();
            for (unit, tree) in info.trees() {
                for node in &tree.calls {
                    if let Some(key) = CallSite(unit.entry(node.offset))
                        .callee()
                        .and_then(FunctionKey::of)
                    {
                        all.entry(key).or_default().push((unit.index, node.offset));
                    }
                }
            }
            all
        });
        let mut supplies = |&(index, offset): &_| {
            let call = CallSite(Unit { info, index }.entry(offset));
            let (mut supplied, mut passed_on) = (RegisterSet::default(), RegisterSet::default());
            for (register, value) in call.arguments().filter(|it| needed.contains(it.0)) {
                if value.register_destroyed_by_calls().is_none() {
                    supplied.insert(register);
                    passed_on.extend(value.entry_registers());
                }
            }
            *budget = budget.saturating_sub(1);
            let caller = call
                .return_address()
                .and_then(|it| info.function_at(it.wrapping_sub(1)));
            *budget > 0
                && !call.is_tail_call()
                && supplied.includes(needed)
                && (passed_on.is_empty()
                    || caller.is_some_and(|it| it.is_always_supplied(passed_on, budget)))
        };
        let calls = FunctionKey::of(self.entry()).and_then(|key| by_callee.get(&key));
        !self.may_tail_call_itself() && calls.is_some_and(|all| all.iter().all(&mut supplies))
    }

    /// Whether tail calls might lead from this function back to it. The call site on the stack
    /// could then be that of an earlier activation, so gdb refuses its values.
    pub(crate) fn may_tail_call_itself(self) -> bool {
        let graph = self.unit.info.tail_calls();
        let Some(start) = FunctionKey::of(self.entry()) else {
            return true;
        };
        let mut seen = HashSet::new();
        let mut pending = vec![&start];
        while let Some(function) = pending.pop() {
            let Some(callees) = graph.get(function) else {
                return true;
            };
            for callee in callees {
                match callee {
                    Some(callee) if *callee != start => {
                        pending.extend(seen.insert(callee).then_some(callee));
                    }
                    _ => return true,
                }
            }
        }
        false
    }
}

impl DebugInfo {
    /// Whether the call that returns to an address is known to be of some other function,
    /// which must then have reached `function` by tail calls.
    pub fn is_reached_by_tail_call(&self, function: Scope, return_address: u64) -> bool {
        let callee = self.call_site(return_address).and_then(CallSite::callee);
        callee.is_some_and(|callee| FunctionKey::of(callee) != FunctionKey::of(function.entry()))
    }

    pub(crate) fn call_site(&self, return_address: u64) -> Option<CallSite<'_>> {
        let calls = self.call_graph.by_return_address.get_or_init(|| {
            let mut all = HashMap::new();
            for (unit, tree) in self.trees() {
                all.extend(tree.calls.iter().filter_map(|node| {
                    let address = CallSite(unit.entry(node.offset)).return_address()?;
                    Some((address, (unit.index, node.offset)))
                }));
            }
            all
        });
        let &(index, offset) = calls.get(&return_address)?;
        Some(CallSite(Unit { info: self, index }.entry(offset)))
    }

    fn tail_calls(&self) -> &HashMap<FunctionKey, Vec<Option<FunctionKey>>> {
        self.call_graph.tail_calls.get_or_init(|| {
            let mut graph: HashMap<_, Vec<_>> = HashMap::new();
            for function in self.units().flat_map(Unit::functions).flatten() {
                if let Some(key) = FunctionKey::of(function.entry()) {
                    // gdb ignores one without a return address, which LLVM leaves out in DWARF 5.
                    let calls = (function.call_sites())
                        .filter(|call| call.is_tail_call() && call.return_address().is_some());
                    let callees = calls.map(|call| call.callee().and_then(FunctionKey::of));
                    graph.entry(key).or_default().extend(callees);
                }
            }
            graph
        })
    }

    /// The units that can be read.
    pub(crate) fn trees(&self) -> impl Iterator<Item = (Unit<'_>, &Tree)> {
        (self.units()).filter_map(|unit| Some((unit, unit.tree().ok()?)))
    }
}

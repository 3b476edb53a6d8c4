//! The frames that gdb puts into a backtrace for functions that ended in a tail call.

use super::Scope;
use super::calls::CallSite;
use crate::DebugInfo;

/// A search that takes more steps than this finds no chain.
const MAX_STEPS: usize = 256;

impl DebugInfo {
    /// The addresses after the tail calls that led to `callee`, from the call that returns to an
    /// address. The innermost comes first. Empty unless exactly one chain is possible.
    pub fn tail_calls_into(&self, callee: Scope, return_address: u64) -> Vec<u64> {
        let only_chain = || {
            let mut pending = vec![(self.target_of(self.call_site(return_address)?)?, Vec::new())];
            let mut found = None;
            for _ in 0..MAX_STEPS {
                let Some((function, chain)) = pending.pop() else {
                    return found;
                };
                if function.id() == callee.id() {
                    found.replace(chain).is_none().then_some(())?;
                    continue;
                }
                for call in function.call_sites().filter(|call| call.is_tail_call()) {
                    // In DWARF 5 clang gives only the address of the jump, and gdb ignores such a site.
                    if let Some(after) = call.return_address().filter(|it| !chain.contains(it)) {
                        pending.push((self.target_of(call)?, [&[after], &chain[..]].concat()));
                    }
                }
            }
            None
        };
        only_chain().unwrap_or_default()
    }

    /// As gdb does, it finds a function that is only declared by its symbol.
    fn target_of(&self, call: CallSite) -> Option<Scope<'_>> {
        let callee = call.callee()?;
        let name = callee
            .linkage_name()
            .or_else(|| callee.origins().last()?.string(gimli::DW_AT_name));
        let by_symbol = || {
            Some(
                self.symbols()
                    .iter()
                    .find(|it| Some(it.name.as_bytes()) == name)?
                    .addresses
                    .start,
            )
        };
        self.function_at(callee.address(gimli::DW_AT_low_pc).or_else(by_symbol)?)
    }
}

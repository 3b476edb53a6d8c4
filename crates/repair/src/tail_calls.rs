//! Which tail calls gdb is told of.
//!
//! In DWARF 5 LLVM gives a tail call the address of its jump, and gdb ignores a call site without a
//! return address. It then has no frame for the function that jumped, nor any entry value in the
//! one that it jumped to. But once gdb knows of a tail call, it searches all that may follow, and
//! refuses every entry value of the function if one leads to code without debug info. So we add
//! the addresses only where all tail calls, and those that follow them, go to functions that we know.

use dbgkeep_dwarf::edit::{Address, Function};
use hashbrown::{HashMap, HashSet};

use crate::locate::{CallRepair, FunctionRepair};

/// Leaves `lacks_return_address` set for the calls that are to get one.
pub fn reveal(all: &mut [(&Function, &mut FunctionRepair)]) {
    let starts: HashSet<_> = all.iter().map(|it| it.0.code.start).collect();
    let (mut jumpers, mut pending) = (HashMap::<Address, Vec<Address>>::new(), Vec::new());
    for (function, repair) in all.iter() {
        let start = function.code.start;
        pending.extend((!repair.knows_calls).then_some(start));
        for call in repair.calls.iter().filter(|it| it.site.is_tail_call) {
            match call.callee_start.filter(|it| starts.contains(it)) {
                Some(callee) => jumpers.entry(callee).or_default().push(start),
                None => pending.push(start),
            }
        }
    }
    let mut hidden = HashSet::new();
    while let Some(start) = pending.pop() {
        if hidden.insert(start) {
            pending.extend(jumpers.remove(&start).unwrap_or_default());
        }
    }
    for (function, repair) in all
        .iter_mut()
        .filter(|it| hidden.contains(&it.0.code.start))
    {
        let is_new_jump = |call: &CallRepair| call.site.is_tail_call && call.entry.is_none();
        repair
            .calls
            .retain(|it| !(function.describes_calls && is_new_jump(it)));
        repair
            .calls
            .iter_mut()
            .for_each(|it| it.lacks_return_address = false);
    }
}

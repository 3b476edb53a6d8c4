//! The "Debug Info Version" flag, without which LLVM strips a module's debug info.

use dbgkeep_ir::{Module, Operand, Origin, Symbol};

pub(crate) const KEY: &str = "Debug Info Version";
pub(crate) const CURRENT: u128 = 3;

pub(crate) fn of(module: &Module) -> Option<u128> {
    match module.module_flag(KEY)? {
        Operand::Constant(constant) => module.as_unsigned(constant),
        _ => None,
    }
}

/// Whether LLVM strips the records without a word, and so never verifies them. It does where they
/// are all the debug info that there is.
pub(crate) fn drops_records_quietly(module: &Module) -> bool {
    of(module) != Some(CURRENT) && first_debug_info(module).is_none()
}

/// Something that LLVM would complain of having to strip.
pub(crate) fn first_debug_info(module: &Module) -> Option<Origin> {
    let mut lists = module.named_metadata.iter();
    let list = lists.find(|list| {
        let name = module.text(list.name);
        name.starts_with(b"llvm.dbg.") || name == b"llvm.gcov"
    });
    let in_globals = || {
        module.globals().find_map(|(id, global)| {
            if global.attachments.iter().any(|it| it.kind == Symbol::DBG) {
                return Some(global.origin);
            }
            let body = module.body(id)?;
            let mut insts = body.insts().map(|inst| &body[inst]);
            insts.find_map(|inst| inst.location.map(|_| inst.origin))
        })
    };
    list.map(|list| list.origin).or_else(in_globals)
}

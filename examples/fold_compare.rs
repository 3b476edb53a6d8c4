//! A pass that turns `x + 1 == 10` into `x == 9`. A variable that held the sum stays readable,
//! although nothing computes it any more.
//!
//! `cargo run --example fold_compare < before.ll > after.ll`

use std::error::Error;
use std::io::{self, Read, Write};

use dbgkeep::edit::{DebugUses, Editor};
use dbgkeep::ir::{BinaryOp, InstId, IntPredicate, Op};

fn main() -> Result<(), Box<dyn Error>> {
    let mut text = Vec::new();
    io::stdin().read_to_end(&mut text)?;
    let mut module = dbgkeep::read(&text)?;
    dbgkeep::passes::check_structure(&module)?;
    module.edit_each(|_, editor| {
        for inst in editor.insts().collect::<Vec<_>>() {
            fold(editor, inst);
        }
    });
    Ok(io::stdout().write_all(&dbgkeep::write(&module))?)
}

/// `None` if `compare` does not have the pattern.
fn fold(editor: &mut Editor<'_>, compare: InstId) -> Option<()> {
    let Op::ICmp(predicate @ (IntPredicate::Eq | IntPredicate::Ne)) = editor[compare].op else {
        return None;
    };
    let &[sum, limit] = editor.operands(compare).as_array()?;
    let sum = sum.as_inst()?;
    let (Op::Binary(BinaryOp::Add), &[x, step]) = (editor[sum].op, editor.operands(sum)) else {
        return None;
    };
    let module = editor.module();
    let difference = module
        .as_signed(limit)?
        .checked_sub(module.as_signed(step)?)?;
    let limit = editor.integer(editor.type_of(x), difference);

    // The new comparison takes the old one's source line, and the records that named it.
    let folded = editor.in_place_of(compare).icmp(predicate, x, limit);
    editor.replace(compare, folded);
    // Records are not uses, so the code is the same with and without -g.
    if !editor.is_used(sum) {
        // The records of the sum now tell the debugger to add the step to `x`.
        editor.erase(sum, DebugUses::Salvage);
    }
    Some(())
}

//! Rewrites a debug instruction on `%stack.N` into one on a base register, as `prologepilog` does.

use dbgkeep_ir::debug::expression::{Expression, Op};

use super::{FrameLayout, Placement};
use crate::{DebugValue, Instruction, MachineFunction, MirFile, Operand, Refusal, Slot};

/// Rewrites the frame indices of every debug value in a file whose frames are laid out.
pub fn run(file: &mut MirFile) -> Result<(), Refusal> {
    let layout = |function: &MachineFunction| {
        let decoder = file.final_decoder(function)?;
        Ok(FrameLayout::new(&file.module, function, &decoder))
    };
    let layouts = file
        .functions
        .iter()
        .map(layout)
        .collect::<Result<Vec<_>, _>>()?;
    for (function, layout) in file.functions.iter_mut().zip(layouts) {
        rewrite(function, |slot| layout.placement(slot));
    }
    Ok(())
}

/// Rewrites one function's debug values. One whose object has no placement becomes unavailable.
///
/// Returns whether there were any.
pub fn rewrite(function: &mut MachineFunction, place: impl Fn(Slot) -> Option<Placement>) -> bool {
    let mut has_changed = false;
    for block in 0..function.blocks.len() {
        for index in 0..function.blocks[block].instructions.len() {
            let old = function.blocks[block].instructions[index];
            if let Some(new) = rewritten(function, &old, &place) {
                function.blocks[block].instructions[index] = Instruction {
                    position: old.position,
                    ..new
                };
                has_changed = true;
            }
        }
    }
    has_changed
}

fn rewritten(
    function: &mut MachineFunction,
    instruction: &Instruction,
    place: impl Fn(Slot) -> Option<Placement>,
) -> Option<Instruction> {
    let value = function.debug_value(instruction)?;
    let is_index = |operand: &Operand| matches!(operand, Operand::Slot(_));
    let is_plain = |operand: &Operand| !matches!(operand, Operand::Reference { .. });
    if !value.operands.iter().any(is_index) || !value.operands.iter().all(is_plain) {
        return None;
    }
    let original = function.expression(value.expression)?.clone();
    let (variable, mut operands) = (value.variable, value.operands.to_vec());
    let mut form = Some((original.clone(), value.is_indirect));
    for (index, operand) in (0..).zip(&mut operands) {
        let Operand::Slot(slot) = *operand else {
            continue;
        };
        let placement = place(slot);
        form = form
            .zip(placement)
            .and_then(|(form, placement)| relocate(form, index, placement));
        if let Some(Placement { register, .. }) = placement {
            let name = function.add_symbol(format!("${register}").as_bytes());
            *operand = Operand::Register {
                name,
                is_defined: false,
            };
        }
    }
    let (expression, is_indirect) = form.unwrap_or_else(|| {
        operands = vec![Operand::NoRegister];
        (original.to_unavailable(), false)
    });
    let expression = function.add_expression(expression);
    let value = DebugValue {
        variable,
        expression,
        is_indirect,
        operands: &operands,
    };
    Some(function.new_debug_value(value, instruction.location))
}

/// The expression and indirectness once `operand` is a base register and no longer the object's address.
fn relocate(
    (expression, is_indirect): (Expression, bool),
    operand: u64,
    placement: Placement,
) -> Option<(Expression, bool)> {
    let mut ops = Op::offset(placement.offset_bytes);
    if is_indirect && expression.is_implicit() {
        if placement.size_bytes <= 8 {
            ops.push(Op::DerefSize(placement.size_bytes));
            return Some((expression.prepend(&ops), false));
        }
        // DWARF cannot compute on more than a word, but it can say where the object is.
        let rest: Expression = expression
            .ops()
            .filter(|&op| op != Op::StackValue)
            .collect();
        return (!rest.is_complex()).then(|| (rest.prepend(&ops), true));
    }
    // Any operator, even a tag offset, has the DWARF writer take the result for an address.
    let would_become_address = !ops.is_empty() || expression.tag_offset().is_some();
    let is_address_itself = !is_indirect && !expression.is_complex();
    let moved = expression.append_to_operand(operand, &ops);
    Some((
        if is_address_itself && would_become_address {
            moved.with_stack_value()
        } else {
            moved
        },
        is_indirect,
    ))
}

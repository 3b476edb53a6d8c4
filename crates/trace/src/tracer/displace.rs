//! Rewrites one instruction so that it can run at another address, and then go on where the
//! original would have.

use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Instruction};

/// Room for the longest result.
pub const SLOT_BYTES: u64 = 48;
/// The longest instruction.
pub const INSTRUCTION_BYTES: usize = 15;

/// `original` starts with the instruction at `from`. `None` if it cannot run at `to`.
pub fn displace(original: &[u8], from: u64, to: u64) -> Option<Vec<u8>> {
    let mut decoder = Decoder::with_ip(64, original, from, DecoderOptions::NONE);
    let instruction = decoder.decode();
    let (next, target) = (instruction.next_ip(), instruction.near_branch_target());
    let mut code = original.get(..instruction.len())?.to_vec();
    let operand_offset = decoder
        .get_constant_offsets(&instruction)
        .displacement_offset();
    if instruction.is_ip_rel_memory_operand() {
        let end = to + instruction.len() as u64;
        let distance = instruction.ip_rel_memory_address().wrapping_sub(end) as i64;
        code[operand_offset..][..4].copy_from_slice(&i32::try_from(distance).ok()?.to_le_bytes());
    }
    Some(match instruction.flow_control() {
        _ if instruction.is_invalid() => return None,
        _ if instruction.is_jmp_short_or_near() => jump(target),
        _ if instruction.is_jcc_short_or_near() => {
            let opcode = code[code.len() - if instruction.is_jcc_short() { 2 } else { 5 }];
            let branch = [0x70 | opcode & 0xf, jump(next).len() as u8];
            [&branch[..], &jump(next), &jump(target)].concat()
        }
        // Unwinders and exceptions need the original's return address on the stack.
        _ if instruction.is_call_near() => {
            [&[0x6a, 0][..], &store_on_stack(0, next), &jump(target)].concat()
        }
        _ if instruction.code() == Code::Call_rm64 => {
            const PUSH_TOP_AGAIN: [u8; 3] = [0xff, 0x34, 0x24];
            const RETURN: [u8; 1] = [0xc3];
            let push = call_to_push(code)?;
            [
                &push[..],
                &PUSH_TOP_AGAIN,
                &store_on_stack(8, next),
                &RETURN,
            ]
            .concat()
        }
        FlowControl::Next | FlowControl::Return | FlowControl::IndirectBranch => {
            [code, jump(next)].concat()
        }
        _ if is_system_call_or_fault(&instruction) => [code, jump(next)].concat(),
        _ => return None,
    })
}

fn is_system_call_or_fault(instruction: &Instruction) -> bool {
    matches!(instruction.code(), Code::Syscall | Code::Int3)
        || instruction.flow_control() == FlowControl::Exception
}

/// `jmp [rip]`, and the address.
fn jump(target: u64) -> Vec<u8> {
    [&[0xff, 0x25, 0, 0, 0, 0][..], &target.to_le_bytes()].concat()
}

/// Two of `mov dword [rsp+offset], half`, which leave the flags and the registers alone.
fn store_on_stack(offset: u8, value: u64) -> Vec<u8> {
    let bytes = value.to_le_bytes();
    let store = |at: u8| [&[0xc7, 0x44, 0x24, offset + at], &bytes[at.into()..][..4]].concat();
    [store(0), store(4)].concat()
}

/// `call OPERAND` is `FF /2`, and `push OPERAND` is `FF /6`. No prefix is `FF`.
fn call_to_push(mut code: Vec<u8>) -> Option<Vec<u8>> {
    let opcode = code.iter().position(|&byte| byte == 0xff)?;
    // With this prefix a push has 16 bits, unless REX.W follows as in the call of `__tls_get_addr`.
    (!code[..opcode].contains(&0x66)).then_some(())?;
    *code.get_mut(opcode + 1)? |= 0b100 << 3;
    Some(code)
}

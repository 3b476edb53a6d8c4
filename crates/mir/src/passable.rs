//! Whether the machine-level passes can run on a file: they need a known target and final code.

use dbgkeep_ir::Module;

use crate::refusal::Refusal;
use crate::target::{Decoder, Target};
use crate::{Kind, MachineFunction, MirFile, Operand};

pub(crate) fn find_target(
    module: &Module,
    functions: &[MachineFunction],
) -> Result<&'static Target, Refusal> {
    let triple = module.target_triple.map(|triple| module.text(triple));
    if let Some(triple) = triple.filter(|triple| !triple.is_empty()) {
        let unknown = || Refusal::UnknownTarget {
            triple: String::from_utf8_lossy(triple).into(),
        };
        return Target::named_by(module).ok_or_else(unknown);
    }
    let words = functions
        .iter()
        .flat_map(|it| it.symbols.all().map(|word| it.text(word)));
    let registers: Vec<&[u8]> = words.filter_map(|word| word.strip_prefix(b"$")).collect();
    let fits = |target: &&Target| registers.iter().all(|name| target.has_register(name));
    [Target::x86_64(), Target::aarch64()]
        .into_iter()
        .find(fits)
        .ok_or(Refusal::NoTarget)
}

impl MirFile {
    /// A decoder for one of the file's functions, whose registers are allocated and whose frame is laid out.
    pub fn final_decoder(&self, function: &MachineFunction) -> Result<Decoder, Refusal> {
        let decoder = Decoder::new(self.target()?, function);
        function.expect_final(&decoder)?;
        Ok(decoder)
    }
}

impl MachineFunction {
    /// Checks that registers are allocated and the frame is laid out.
    pub fn expect_final(&self, decoder: &Decoder) -> Result<(), Refusal> {
        let function = || self.name.clone();
        for instruction in self.instructions() {
            let is_code = instruction.kind == Kind::Code && !decoder.opcode(instruction).is_meta;
            for operand in self.operands(instruction) {
                match operand {
                    Operand::VirtualRegister(_) => {
                        return Err(Refusal::VirtualRegisters {
                            function: function(),
                        });
                    }
                    Operand::Slot(_) if is_code => {
                        return Err(Refusal::FrameNotLaidOut {
                            function: function(),
                        });
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

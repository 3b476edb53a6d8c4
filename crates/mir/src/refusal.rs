//! Why a pass leaves a file alone.

use dbgkeep_ir::Module;

use crate::target::{Decoder, Target};
use crate::{Kind, MachineFunction, MirFile, Operand};

/// Why a machine-level pass cannot run. The file is as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    #[error("the machine-level passes know x86-64 and AArch64, and this file is for `{triple}`")]
    UnknownTarget { triple: String },
    #[error(
        "the file has no `target triple`, and its registers are not those of x86-64 or AArch64, \
         which the machine-level passes know"
    )]
    NoTarget,
    #[error(
        "`{function}` still has virtual registers; stop llc with `-stop-before=livedebugvalues`"
    )]
    VirtualRegisters { function: String },
    #[error(
        "the frame of `{function}` is not laid out yet; stop llc with `-stop-before=livedebugvalues`"
    )]
    FrameNotLaidOut { function: String },
    #[error("`{function}` needs more locations than the limit of about 8 million")]
    TooManyLocations { function: String },
}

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

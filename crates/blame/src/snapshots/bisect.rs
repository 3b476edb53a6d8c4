//! The machine passes that LLVM can leave out, as `-opt-bisect-limit` numbers them.

use std::fs;

use dbgkeep_driver::compile::Product;
use dbgkeep_mir::dump::BisectedPass;
use dbgkeep_mir::passes::selects_instructions;

use super::machine_steps::MachineStep;
use super::replay::Replay;
use crate::error::Error;

impl Replay<'_> {
    /// Instruction selection comes first.
    pub fn optional_passes(&self, function: &str) -> Result<Vec<BisectedPass>, Error> {
        let run = self.run(Product::Object, &["-opt-bisect-limit=-1"], &[])?;
        let messages = fs::read(run.messages)?;
        let messages = String::from_utf8_lossy(&messages);
        let all = (messages.lines()).filter_map(|line| BisectedPass::parse(line, function));
        Ok(all
            .skip_while(|pass| !selects_instructions(&pass.name))
            .collect())
    }

    /// The function after each pass that changes it, up to this one. Empty if this one does not.
    pub fn changes_up_to(
        &self,
        function: &str,
        pass: &BisectedPass,
    ) -> Result<Vec<MachineStep>, Error> {
        let options = [&pass.limit(), "-print-changed=quiet"];
        let dumps = self.dumps(Product::Object, &options, &[function.to_owned()])?;
        let ours: Vec<_> = dumps.of_machine_function(function).collect();
        let last = ours.iter().rposition(|dump| dump.banner.announces(pass));
        let steps = ours.iter().take(last.map_or(0, |last| last + 1));
        steps.map(|dump| MachineStep::read(&dumps, dump)).collect()
    }
}

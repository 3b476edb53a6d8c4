//! The machine passes that LLVM can leave out, as `-opt-bisect-limit` numbers them.

use std::fs;

use super::{Error, MachineStep, Replay};
use dbgkeep_driver::compile::Product;

pub(crate) struct OptionalPass {
    number: usize,
    /// The short name, or before LLVM 22 the long one.
    name: String,
}

impl OptionalPass {
    /// The option that leaves out every optional pass after this one.
    pub fn limit(&self) -> String {
        format!("-opt-bisect-limit={}", self.number)
    }

    /// From `BISECT: running pass (460) x86-isel on function (f)`.
    fn parse(line: &str, function: &str) -> Option<Self> {
        let (number, rest) = line
            .strip_prefix("BISECT: running pass (")?
            .split_once(") ")?;
        let (name, unit) = rest.rsplit_once(" on function (")?;
        (unit.strip_suffix(')')? == function).then_some(Self {
            number: number.parse().ok()?,
            name: name.to_owned(),
        })
    }
}

impl Replay<'_> {
    /// Instruction selection comes first.
    pub fn optional_passes(&self, function: &str) -> Result<Vec<OptionalPass>, Error> {
        let run = self.run(Product::Object, &["-opt-bisect-limit=-1"], &[])?;
        let messages = fs::read(run.messages)?;
        let messages = String::from_utf8_lossy(&messages);
        let all = (messages.lines()).filter_map(|line| OptionalPass::parse(line, function));
        let is_selection = |name: &str| name.ends_with("-isel") || name.ends_with("Selection");
        Ok(all.skip_while(|pass| !is_selection(&pass.name)).collect())
    }

    /// The function after each pass that changes it, up to this one. Empty if this one does not.
    pub fn changes_up_to(
        &self,
        function: &str,
        pass: &OptionalPass,
    ) -> Result<Vec<MachineStep>, Error> {
        let options = [&pass.limit(), "-print-changed=quiet"];
        let dumps = self.dumps(Product::Object, &options, &[function.to_owned()])?;
        let ours: Vec<_> = dumps.of_machine_function(function).collect();
        let long_name = format!(" After {} (", pass.name);
        let last = (ours.iter())
            .rposition(|dump| dump.pass == pass.name || dump.banner.contains(&long_name));
        let steps = ours.iter().take(last.map_or(0, |last| last + 1));
        steps.map(|dump| MachineStep::read(&dumps, dump)).collect()
    }
}

//! LLVM 16 dumps a `DBG_INSTR_REF` with its variable's number, where other records have the name.

use dbgkeep_ir::{Module, NodeKind};
use hashbrown::HashMap;

use super::instruction::DECLARED_LINE;

const REFERENCE: &str = "DBG_INSTR_REF !";

/// The name and the declaring line of each variable, by its number.
#[derive(Default)]
pub struct VariableNames(HashMap<u32, (String, u32)>);

impl VariableNames {
    /// `module` is the one in the MIR of the same compile.
    pub fn of(module: &Module) -> Self {
        let nodes = module.metadata.ids().map(|id| module.node(id));
        let named = nodes
            .filter(|node| node.kind() == NodeKind::LocalVariable)
            .filter_map(|node| {
                let name = String::from_utf8_lossy(node.name().unwrap_or_default()).into_owned();
                Some((module.metadata.number(node.id())?, (name, node.line())))
            });
        Self(named.collect())
    }

    /// The dump as a later LLVM spells it.
    pub fn spell_out(&self, dump: String) -> String {
        let spelled = |line: &str| {
            let (start, rest) = line.split_once(REFERENCE)?;
            let (number, rest) = rest.split_once(',')?;
            let (name, declared) = self.0.get(&number.parse::<u32>().ok()?)?;
            Some(format!(
                "{start}{REFERENCE}\"{name}\",{rest}{DECLARED_LINE}{declared}\n"
            ))
        };
        // Later releases give the number only for a parameter without a name, and add its line.
        let first = (dump.split_once(REFERENCE)).and_then(|(_, rest)| rest.lines().next());
        if first.is_none_or(|rest| rest.contains(DECLARED_LINE)) {
            return dump;
        }
        (dump.lines())
            .map(|line| spelled(line).unwrap_or_else(|| format!("{line}\n")))
            .collect()
    }
}

//! The numbers by which debug records refer to instructions.

use hashbrown::{HashMap, HashSet};

use super::function::MachineDump;
use crate::MirFile;

/// What dumps leave out about those numbers.
#[derive(Clone, Default)]
pub struct Numbering {
    /// The instructions that took over from each replaced one.
    substitutions: HashMap<u32, Vec<u32>>,
    /// The numbers of `PHI`s, while register allocation keeps them aside.
    pub set_aside: HashSet<u32>,
}

impl Numbering {
    /// Substitutions are only ever added, so those of late MIR serve for every earlier dump.
    pub fn of(mir: &MirFile, function: &str) -> Self {
        let mut numbering = Self::default();
        let ours = mir
            .functions
            .iter()
            .filter(|candidate| candidate.name == function);
        for substitution in ours.flat_map(|function| &function.substitutions) {
            numbering
                .substitutions
                .entry(substitution.from.0)
                .or_default()
                .push(substitution.to.0);
        }
        numbering
    }

    /// `number`, and all that stand in for it.
    pub fn with_substitutes(&self, number: u32) -> Vec<u32> {
        let (mut all, mut next) = (vec![number], 0);
        while let Some(number) = all.get(next) {
            let new = self.substitutions.get(number).into_iter().flatten();
            all.extend(
                new.filter(|number| !all.contains(number))
                    .collect::<Vec<_>>(),
            );
            next += 1;
        }
        all
    }

    pub fn exists(&self, number: u32, dump: &MachineDump) -> bool {
        let is_there =
            |number: &u32| dump.numbers.contains_key(number) || self.set_aside.contains(number);
        self.with_substitutes(number).iter().any(is_there)
    }
}

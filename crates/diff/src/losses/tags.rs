//! A variable that stays in a tagged slot must keep that slot's tag offset.

use dbgkeep_ir::debug::slot_tags::{StoredInSlot, TaggedSlots};
use dbgkeep_ir::{MdId, RecordId};
use hashbrown::{HashMap, HashSet};

use super::{Comparison, Side};
use crate::source::{Key, file_name, variable_name};
use crate::{Change, Fault};

impl Comparison<'_> {
    pub(super) fn tag_offsets(&mut self) {
        let (earlier, later) = (self.before.in_slots(), self.after.in_slots());
        if later.is_empty() {
            return;
        }
        let [earlier_code, code] =
            [&self.before, &self.after].map(|it| TaggedSlots::new(it.module, it.body));
        let (mut offsets, mut settled) = (HashMap::<Key, Vec<u64>>::new(), HashSet::new());
        for (key, _, stored) in &earlier {
            match (
                earlier_code.contradiction(stored),
                stored.expression.tag_offset(),
            ) {
                // It was wrong already.
                (Some(_), _) => _ = settled.insert(*key),
                (None, Some(offset)) => offsets.entry(*key).or_default().push(offset),
                (None, None) => {}
            }
        }
        for (key, node, stored) in &later {
            let found = stored.expression.tag_offset();
            let earlier = offsets.get(key).map_or(&[][..], Vec::as_slice);
            let expected = match (code.contradiction(stored), code.of(stored.slot)) {
                (Some(tagging), _) => tagging.offset.or(earlier.first().copied()),
                (None, Some(tagging)) if tagging.offset.is_some() => continue,
                _ if earlier.is_empty() || found.is_some_and(|it| earlier.contains(&it)) => {
                    continue;
                }
                _ => earlier.first().copied(),
            };
            if settled.insert(*key) {
                let variable = self.after.module.node(*node);
                self.changes.push(Change {
                    fault: Fault::WrongTagOffset { found, expected },
                    function: self.function.clone(),
                    variable: Some(variable_name(self.after.module, *node)),
                    file: file_name(variable),
                    line: Some(variable.line()).filter(|&line| line != 0),
                });
            }
        }
    }
}

impl<'m> Side<'m> {
    /// Each record that finds its variable in a stack slot, with the variable's key and node.
    fn in_slots(&mut self) -> Vec<(Key, MdId, StoredInSlot<'m>)> {
        let (module, body) = (self.module, self.body);
        let with_variable = |id: RecordId| {
            let stored = StoredInSlot::of(module, body, id)?;
            let variable = self.source.variable(&body[id])?;
            Some((variable.key, variable.node, stored))
        };
        body.records().filter_map(with_variable).collect()
    }
}

//! Whether a snapshot's records describe a variable at a stop, as if every value were kept for ever.

use dbgkeep_ir::text::show;
use dbgkeep_ir::{GlobalId, InstId, Item, Op, Record, RecordId, RecordKind, Symbol, Value};
use hashbrown::{HashMap, HashSet};

use super::{Site, View, is_code};
use crate::why::place::Subject;
use crate::why::verdict::{Judgement, Loss, Verdict};

impl View<'_> {
    /// The line can start at several sites, and the variable is lost if it is at any of them.
    pub fn judge(&self, subject: &Subject, sites: &[Site], wants_evidence: bool) -> Judgement {
        if let Some(held) = self.static_of(subject) {
            let evidence = wants_evidence.then(|| self.show_static(subject, held.global));
            return Judgement {
                verdict: Verdict::InGlobal,
                evidence: evidence.unwrap_or_default(),
            };
        }
        let judged = self
            .first_sites(sites)
            .into_iter()
            .map(|site| (site, self.judge_at(subject, site)));
        let Some((site, (verdict, records))) =
            judged.min_by_key(|(_, (verdict, _))| verdict.is_good())
        else {
            return Verdict::Unknown.into();
        };
        if !wants_evidence {
            return verdict.into();
        }
        let operands = records.iter().flat_map(|&id| self.body[id].operands());
        let insts = operands
            .filter_map(Value::as_inst)
            .chain(self.joining_phis(&records, self.number_of(site.inst)))
            .chain([site.inst])
            .map(Item::from);
        let items = insts.chain(records.iter().map(|&id| id.into())).collect();
        Judgement {
            verdict,
            evidence: self.show(&items),
        }
    }

    /// The global, and what writes it here.
    fn show_static(&self, subject: &Subject, global: GlobalId) -> Vec<String> {
        let is_its_address = |&value: &Value| self.module.as_global(value) == Some(global);
        let stores = self.body.insts().filter(|&inst| {
            matches!(self.body[inst].op, Op::Store(_))
                && self.body.operands(inst).last().is_some_and(is_its_address)
        });
        let name = show::global(self.module, global);
        let mut lines = vec![format!("{name}  ; holds \"{}\"", subject.name)];
        lines.extend(self.show(&stores.map(Item::from).collect()));
        lines
    }

    /// The verdict, and the records on which it rests.
    fn judge_at(&self, subject: &Subject, site: Site) -> (Verdict, Vec<RecordId>) {
        let all = self.records_of(subject, site);
        let (declares, values): (Vec<_>, Vec<_>) = all.iter().partition(|&&id| self.is_declare(id));
        if let Some(found) = declares
            .iter()
            .find_map(|&id| Some((self.judge_declare(id, site)?, vec![id])))
        {
            return found;
        }
        if values.is_empty() {
            let loss = match declares.first() {
                None => Loss::NoRecord,
                Some(&id) if self.body[id].is_unavailable(self.module) => Loss::Killed,
                Some(_) => Loss::NotYetComputed,
            };
            return (Verdict::Lost(loss), declares);
        }
        let last: HashMap<_, _> = values.iter().map(|&id| (self.number_of(id), id)).collect();
        let ours: HashSet<_> = values.iter().copied().collect();
        let nearest = self
            .items_before(site.inst)
            .filter_map(Item::as_record)
            .find(|id| ours.contains(id));
        let block = self.number_of(site.inst);
        let paths = match nearest {
            Some(id) => vec![Some(id)],
            None => self
                .graph
                .reaching(block, |earlier| last.get(&earlier).copied()),
        };
        let reaching: Vec<_> = paths.iter().flatten().copied().collect();
        let records = || reaching.iter().map(|&id| &self.body[id]);
        let verdict = if reaching.is_empty() {
            return (Verdict::Lost(Loss::NotReached), values);
        } else if records().all(|record| self.is_in_memory(record)) {
            self.judge_slot(
                records().find_map(|record| record.assignment.as_ref()?.address.as_inst()),
            )
        } else if records().any(|record| record.is_unavailable(self.module)) {
            Verdict::Lost(Loss::Killed)
        } else if paths.contains(&None) {
            Verdict::Lost(Loss::SomePaths)
        } else if !self.are_merged(&reaching, block, &last) {
            Verdict::Lost(Loss::Unmerged)
        } else if let [only] = reaching[..]
            && !self.body[only]
                .values()
                .iter()
                .all(|&value| self.exists_at(value, site.inst))
        {
            Verdict::Lost(Loss::NotYetComputed)
        } else {
            Verdict::Described
        };
        (verdict, reaching)
    }

    pub fn is_declare(&self, id: RecordId) -> bool {
        matches!(
            self.body[id].kind,
            RecordKind::Declare | RecordKind::DeclareValue
        )
    }

    fn judge_declare(&self, id: RecordId, site: Site) -> Option<Verdict> {
        let address = self.body[id].single_value()?;
        if address
            .as_inst()
            .is_some_and(|inst| self.body.is_static_alloca(inst))
        {
            return Some(self.judge_slot(address.as_inst()));
        }
        let is_valid =
            !self.body[id].is_unavailable(self.module) && self.exists_at(address, site.inst);
        is_valid.then_some(Verdict::Described)
    }

    /// The pass that later deletes an unused slot only tidies up.
    fn judge_slot(&self, slot: Option<InstId>) -> Verdict {
        let is_unused =
            |slot| self.body.is_static_alloca(slot) && !self.used_slots().contains(&slot);
        match slot.is_some_and(is_unused) {
            true => Verdict::Lost(Loss::NeverWritten),
            false => Verdict::InSlot,
        }
    }

    fn used_slots(&self) -> &HashSet<InstId> {
        self.used_slots.get_or_init(|| {
            let code = self.body.insts().filter(|&inst| {
                self.body[inst].op == Op::Phi || is_code(self.module, self.body, inst)
            });
            let operands = code.flat_map(|inst| {
                self.body
                    .operands(inst)
                    .iter()
                    .filter_map(|value| value.as_inst())
            });
            operands
                .filter(|&inst| matches!(self.body[inst].op, Op::Alloca { .. }))
                .collect()
        })
    }

    /// Whether the store that an assign record stands for is still made.
    fn is_in_memory(&self, record: &Record) -> bool {
        record.assignment.as_ref().is_some_and(|assignment| {
            let is_linked =
                |inst| self.body.attachment(inst, Symbol::ASSIGN_ID) == Some(assignment.id);
            assignment.address.as_inst().is_some() && self.body.insts().any(is_linked)
        })
    }
}

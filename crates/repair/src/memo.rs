//! Keeps the repairs of a source's functions from one link to the next.
//!
//! A function's key covers all that its repair reads besides the IR: its code and debug info without
//! their addresses, the names of what it refers to, the distances between the data that it names, and the
//! same for the callees whose signatures count. The caller answers for the IR and the options.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use dbgkeep_dwarf::edit::{Address, EntryId, Function, Surroundings, Unit};
use hashbrown::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::binary::Binary;
use crate::gather::UnitRepair;
use crate::locate::FunctionRepair;
use crate::machine::{Link, Linkage, Object, Outline};
use crate::report::Options;
use crate::sources::{Sources, was_local};
use crate::statics::Statics;

/// All that is kept for one source.
#[derive(Serialize, Deserialize)]
pub struct Memo {
    statics: Statics,
    /// By key.
    functions: BTreeMap<u64, Vec<u8>>,
}

/// What tells the functions of a linked file from those of another link.
pub struct Keys<'a> {
    binary: &'a Binary<'a>,
    descriptions: HashMap<EntryId, Description>,
}

struct Description {
    /// Of the function alone.
    digest: u64,
    /// The distance of each address that it uses as a value from the first.
    layout: Vec<u64>,
    named: Vec<Address>,
    surroundings: Surroundings,
}

/// The repairs of a unit's functions, as far as they were kept.
pub struct Recalled<'a> {
    unit: &'a Unit,
    functions: Vec<Option<FunctionRepair>>,
}

impl Memo {
    /// `statics` comes from the source's own, whole module.
    pub fn new(statics: Statics) -> Self {
        let functions = BTreeMap::new();
        Self { statics, functions }
    }

    pub fn forget_functions(&mut self) {
        self.functions.clear();
    }
}

impl<'a> Keys<'a> {
    /// An object's functions get none.
    pub fn new(binary: &'a Binary<'a>) -> Self {
        let object = Object::new(&binary.image, Linkage::default());
        let units = binary.units.par_iter().filter(|_| object.elf.is_linked());
        let all = units.flat_map_iter(|unit| {
            let paths = Vec::from_iter(unit.files.iter().map(|it| &it.path));
            let shared = digest(&postcard::to_allocvec(&(paths, &unit.integer_types)).ok());
            let object = &object;
            let describe =
                move |it: &Function| Some((it.entry, Description::of(object, unit, shared, it)?));
            unit.functions.iter().filter_map(describe)
        });
        Self {
            binary,
            descriptions: Vec::from_par_iter(all).into_iter().collect(),
        }
    }

    fn key(
        &self,
        unit: &Unit,
        function: &Function,
        is_link_time: bool,
    ) -> Option<(u64, &Surroundings)> {
        let own = self.descriptions.get(&function.entry)?;
        let named = own
            .named
            .iter()
            .flat_map(|&it| self.binary.functions_at(it));
        let seen = named.filter(|it| is_link_time || it.0.origin.source == unit.origin.source);
        let callees =
            Vec::from_iter(seen.map(|it| self.descriptions.get(&it.1.entry).map(|it| it.digest)));
        Some((
            digest(&(own.digest, &own.layout, callees, is_link_time)),
            &own.surroundings,
        ))
    }

    pub fn recall<'u>(
        &self,
        unit: &'u Unit,
        memo: Option<&Memo>,
        is_link_time: bool,
    ) -> Recalled<'u> {
        let recall = |function| {
            let (key, surroundings) = self.key(unit, function, is_link_time)?;
            let bytes = memo?.functions.get(&key)?;
            surroundings.around(|| postcard::from_bytes(bytes).ok())
        };
        let functions = unit.functions.iter().map(recall).collect();
        Recalled { unit, functions }
    }

    pub fn remember(&self, repair: &UnitRepair, memo: &mut Memo, is_link_time: bool) {
        let each = repair.unit.functions.iter().zip(&repair.functions);
        let kept = each
            .filter(|it| !it.1.rests_on_layout)
            .filter_map(|(function, it)| {
                let (key, surroundings) = self.key(repair.unit, function, is_link_time)?;
                Some((key, surroundings.around(|| postcard::to_allocvec(it)).ok()?))
            });
        memo.functions.extend(kept);
    }
}

impl<'a> Recalled<'a> {
    pub fn is_whole(&self) -> bool {
        self.functions.iter().all(Option::is_some)
    }

    /// Repairs the other functions, for which there must be `sources`.
    pub fn complete(
        self,
        binary: &Binary,
        memo: &Memo,
        sources: Option<&Sources>,
        options: &Options,
    ) -> UnitRepair<'a> {
        let unit = self.unit;
        let each = self
            .functions
            .into_par_iter()
            .zip(&unit.functions)
            .with_max_len(1);
        let complete = |(kept, function): (Option<_>, _)| {
            kept.unwrap_or_else(|| {
                sources
                    .expect("the unit was not whole")
                    .repair_function(unit, function, options)
            })
        };
        UnitRepair {
            unit,
            statics: memo.statics.complete(binary.file, unit),
            functions: each.map(complete).collect(),
        }
    }
}

impl Description {
    fn of(object: &Object, unit: &Unit, shared: u64, function: &Function) -> Option<Self> {
        let (code, mut hasher) = (&function.code, DefaultHasher::new());
        let outline = Outline::of(object, code)?;
        (shared, &outline.bytes).hash(&mut hasher);
        let own = Link::Defined(code.start);
        for &link in outline.callees.iter().chain(&outline.values).chain([&own]) {
            hash_link(object, link, function, &mut hasher);
        }
        let defined = |links: &[Link]| {
            let addresses = links.iter().filter_map(|link| match *link {
                Link::Defined(address) => Some(address),
                _ => None,
            });
            Vec::from_iter(addresses)
        };
        let (callees, values) = (defined(&outline.callees), defined(&outline.values));
        let globals = Vec::from_iter(values.iter().filter_map(|&it| unit.global_at(it)));
        let row = |address| unit.rows.partition_point(|it| it.address < address);
        let described = (
            function,
            &unit.rows[row(code.start)..row(code.end)],
            globals,
        );
        // A callee that is also used as a value is one of the data.
        let only_called = Vec::from_iter(callees.iter().copied().filter(|it| !values.contains(it)));
        let surroundings = Surroundings::new(code.clone(), only_called, values.first().copied());
        let (surroundings, bytes) = surroundings.learn(|| postcard::to_allocvec(&described));
        bytes.ok()?.hash(&mut hasher);
        Some(Self {
            digest: hasher.finish(),
            layout: values.iter().map(|&it| it - values[0]).collect(),
            named: callees.into_iter().chain(values).collect(),
            surroundings,
        })
    }
}

fn hash_link(object: &Object, link: Link, function: &Function, hasher: &mut DefaultHasher) {
    let (start, end) = (function.code.start, function.code.end);
    let symbols = object.symbols_of(link);
    (std::mem::discriminant(&link), symbols.len()).hash(hasher);
    for (symbol, _) in symbols {
        (&symbol.name, was_local(symbol)).hash(hasher);
        (
            symbol.is_variable().then_some(symbol.size_bytes),
            symbol.is_function(),
        )
            .hash(hasher);
        if let (Link::Defined(address), Some(base)) = (link, symbol.address) {
            (address - base).hash(hasher);
        }
    }
    if let Link::Defined(address) = link {
        (
            object.is_stored(address),
            (start..=end).contains(&address).then(|| address - start),
        )
            .hash(hasher);
    }
}

fn digest(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

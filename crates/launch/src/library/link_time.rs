//! Makes one module of a unit's functions and of those that link-time optimisation could see from them.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use dbgkeep_dwarf::edit::Unit;
use dbgkeep_ir::{Global, GlobalId, GlobalKind, Import, Linkage, Module};
use dbgkeep_repair::is_rust_symbol;
use hashbrown::{HashMap, HashSet};

use super::front_end::Definition;
use super::{Absence, JobId, Library};

/// A callee that has left no trace is followed if it has at most so many instructions, and so many calls deep.
const SMALL_CALLEE: usize = 200;
const MAX_UNTRACED_DEPTH: u8 = 4;
/// A local name that more modules have is from a header, and its copies cannot be told apart.
const MAX_NAMESAKES: usize = 4;

/// Which modules define each function.
pub struct Index<'a> {
    library: &'a Library,
    definitions: HashMap<&'a [u8], Vec<(JobId, &'a Definition)>>,
    /// For each alias, the function that it names.
    aliasees: HashMap<&'a [u8], &'a [u8]>,
    /// Of all the modules.
    pub digests: HashSet<u64>,
}

struct Importer<'a> {
    index: &'a Index<'a>,
    module: Module,
    imports: BTreeMap<JobId, (Arc<Module>, Import)>,
    /// Each with how many calls it is from a function that has code.
    pending: VecDeque<(JobId, GlobalId, u8)>,
    seen: HashSet<(JobId, GlobalId)>,
}

impl<'a> Index<'a> {
    /// The front ends of `jobs` have run.
    pub fn new(library: &'a Library, jobs: impl IntoIterator<Item = JobId>) -> Self {
        let mut definitions = HashMap::<_, Vec<_>>::new();
        let (mut digests, mut aliasees) = (HashSet::new(), HashMap::new());
        for id in jobs {
            let aliases = library
                .front_end(id, "")
                .into_iter()
                .flat_map(|it| &it.aliases);
            aliasees.extend(aliases.map(|it| (it.0.as_bytes(), it.1.as_bytes())));
            digests.extend(library.digest(id));
            for definition in library
                .front_end(id, "")
                .iter()
                .flat_map(|it| &it.definitions)
            {
                definitions
                    .entry(definition.name.as_bytes())
                    .or_default()
                    .push((id, definition));
            }
        }
        Self {
            library,
            definitions,
            aliasees,
            digests,
        }
    }

    /// The module for the units that `own` has made, and the jobs that it draws on.
    pub fn module(&self, own: JobId, units: &[&Unit]) -> Result<(Module, Vec<JobId>), Absence> {
        let mut importer = Importer {
            index: self,
            module: Module::new(),
            imports: BTreeMap::new(),
            pending: VecDeque::new(),
            seen: HashSet::new(),
        };
        let functions = || units.iter().flat_map(|it| &it.functions);
        let own_module = importer.source(own)?;
        let is_own = |name: &[u8]| {
            own_module
                .find_global(name)
                .is_some_and(|it| own_module.body(it).is_some())
        };
        // With split DWARF, one unit describes the functions of every module that was linked into it.
        let names = Vec::from_iter(functions().map(|it| {
            it.linkage_name
                .strip_suffix(b".resume")
                .unwrap_or(&it.linkage_name)
        }));
        let is_merged = names.iter().any(|it| !is_own(it));
        for name in names {
            let others = self.definitions.get(name).map_or(&[][..], Vec::as_slice);
            let locals = others.iter().filter(|it| {
                is_merged && it.1.is_local && !is_rust_symbol(name) && others.len() <= MAX_NAMESAKES
            });
            let first = Some(own)
                .filter(|_| is_own(name))
                .or_else(|| self.definer(name));
            for job in first.into_iter().chain(locals.map(|it| it.0)) {
                importer.want(job, name, 0)?;
            }
        }
        let scopes = functions().flat_map(|it| it.scopes.values());
        let inlined = scopes
            .filter_map(|it| Some(&it.inlined.as_ref()?.linkage_name[..]))
            .collect();
        importer.finish(&inlined)?;
        for &job in importer.imports.keys() {
            for (alias, aliasee) in &self.library.front_end(job, "")?.aliases {
                define_alias(&mut importer.module, alias.as_bytes(), aliasee.as_bytes());
            }
        }
        Ok((importer.module, importer.imports.into_keys().collect()))
    }

    /// The module whose definition a link takes, or one that is as good.
    fn definer(&self, name: &[u8]) -> Option<JobId> {
        let all = self.definitions.get(name)?.iter();
        let mut visible = all.filter(|it| !it.1.is_local || is_rust_symbol(name));
        let mut strong = visible.clone().filter(|it| it.1.is_strong);
        match (strong.next(), strong.next()) {
            (Some(_), Some(_)) if !is_rust_symbol(name) => None,
            (only, _) => only.or(visible.next()).map(|it| it.0),
        }
    }
}

impl Importer<'_> {
    fn source(&mut self, job: JobId) -> Result<Arc<Module>, Absence> {
        if !self.imports.contains_key(&job) {
            (self.imports).insert(job, (self.index.library.module(job)?, Import::default()));
        }
        Ok(self.imports[&job].0.clone())
    }

    fn want(&mut self, job: JobId, name: &[u8], depth: u8) -> Result<(), Absence> {
        let function = self.source(job)?.find_global(name);
        if let Some(function) = function.filter(|&it| self.seen.insert((job, it))) {
            // What has code comes first, so that a function is first met at its least depth.
            match depth {
                0 => self.pending.push_front((job, function, depth)),
                _ => self.pending.push_back((job, function, depth)),
            }
        }
        Ok(())
    }

    /// A callee that is not inlined comes too: its body tells how it is passed its arguments.
    fn finish(&mut self, inlined: &HashSet<&[u8]>) -> Result<(), Absence> {
        while let Some((job, function, depth)) = self.pending.pop_front() {
            let (from, import) = self
                .imports
                .get_mut(&job)
                .expect("it was read when it was wanted");
            let from = from.clone();
            let Some(body) = from.body(function) else {
                continue;
            };
            import.define(&mut self.module, &from, function, is_rust_symbol);
            if depth > 0 && (body.inst_capacity() > SMALL_CALLEE || depth == MAX_UNTRACED_DEPTH) {
                continue;
            }
            for callee in body.insts().filter_map(|it| body.call(&from, it)?.function) {
                let name = from.global_name(callee);
                let aliasee = self
                    .index
                    .aliasees
                    .get(name)
                    .filter(|_| !from.global(callee).has_local_linkage());
                let name = aliasee.copied().unwrap_or(name);
                let is_final = from.body(callee).is_some()
                    && !matches!(
                        from.global(callee).linkage,
                        Some(Linkage::Weak | Linkage::LinkOnce)
                    );
                if let Some(definer) = Some(job)
                    .filter(|_| is_final)
                    .or_else(|| self.index.definer(name))
                {
                    self.want(
                        definer,
                        name,
                        if inlined.contains(name) { 0 } else { depth + 1 },
                    )?;
                }
            }
        }
        Ok(())
    }
}

/// Makes an alias a copy of its function. Calls name the alias, and the optimiser may leave only that symbol.
fn define_alias(module: &mut Module, alias: &[u8], aliasee: &[u8]) -> Option<()> {
    let function = module
        .find_global(aliasee)
        .filter(|&it| module.body(it).is_some())?;
    let Global {
        kind,
        value_type,
        attachments,
        ..
    } = module.global(function).clone();
    let id = module.find_global(alias).unwrap_or_else(|| {
        let name = module.add_symbol(alias);
        module.add_global(Global::new(
            name,
            value_type,
            GlobalKind::Function(Default::default()),
        ))
    });
    let global = module.global_mut(id);
    (global.kind, global.value_type, global.attachments) = (kind, value_type, attachments);
    Some(())
}

//! Where the linker put what the IR names, and what a call's target is named.

use dbgkeep_dwarf::{DebugInfo, Definition, DefinitionKind, Machine, SlotTarget};
use hashbrown::{HashMap, HashSet};
use iced_x86::{Decoder, DecoderOptions, Mnemonic};
use smallvec::SmallVec;

/// The functions of the C library that the interpreter computes itself. The optimiser adds, removes
/// and exchanges their calls freely, so these are no landmarks.
const MODELLED: &str = "memcpy memmove mempcpy memset memcmp bcmp memchr strlen strnlen strcmp strncmp \
    strchr strrchr strcpy stpcpy strncpy strcat __memcpy_chk __memmove_chk __memset_chk __strcpy_chk \
    abs labs llabs";
/// Each also with the suffix `f`.
const MATHEMATICAL: &str = "sqrt cbrt fabs floor ceil trunc round rint nearbyint roundeven fmod fmin fmax \
    copysign fma pow exp exp2 log log2 log10 sin cos tan asin acos atan atan2 sinh cosh tanh hypot ldexp";
/// Only the back end calls these.
const HELPERS: &str = "sincos sincosf __tls_get_addr __stack_chk_fail __rust_probestack __udivti3 __divti3 \
    __umodti3 __modti3 __muloti4 __powidf2 __powisf2 __floattidf __floatuntidf __floattisf __floatuntisf \
    __fixdfti __fixunsdfti __fixsfti __fixunssfti";

pub struct Symbols<'p> {
    info: &'p DebugInfo,
    by_name: HashMap<&'p str, Vec<Definition<'p>>>,
    /// By their first address. Equal functions may have been folded into one.
    functions: HashMap<u64, Vec<Definition<'p>>>,
    slots: HashMap<u64, SlotTarget<'p>>,
    /// A slot that holds each symbol which the loader looks up.
    imports: HashMap<&'p str, u64>,
    /// The last part of each unit's path.
    sources: HashSet<String>,
}

/// A function that the code calls.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub names: SmallVec<[String; 1]>,
    /// Where it starts, if it is in this file.
    pub entry: Option<u64>,
}

pub fn is_modelled(name: &str) -> bool {
    let has = |list: &str, name: &str| list.split(' ').any(|it| it == name);
    has(MODELLED, name)
        || has(HELPERS, name)
        || has(MATHEMATICAL, name)
        || name
            .strip_suffix('f')
            .is_some_and(|it| has(MATHEMATICAL, it))
        || name.contains("__rust_no_alloc_shim_is_unstable")
}

/// A symbol without its version, and without what link-time optimisation adds to make it unique.
fn plain(name: &str) -> &str {
    let name = name.split_once('@').map_or(name, |it| it.0);
    &name[..dbgkeep_repair::original_symbol(name.as_bytes()).len()]
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl Target {
    pub fn is_named(&self, name: &str) -> bool {
        self.names.iter().any(|it| it == name)
    }

    pub fn is_modelled(&self) -> bool {
        self.names.iter().any(|it| is_modelled(it))
    }
}

impl<'p> Symbols<'p> {
    pub fn new(info: &'p DebugInfo) -> Self {
        let units = info.compile_units();
        let mut symbols = Self {
            info,
            by_name: HashMap::new(),
            functions: HashMap::new(),
            slots: info.slots().into_iter().collect(),
            imports: HashMap::new(),
            sources: (units.iter().map(|it| last_part(&it.source).to_owned())).collect(),
        };
        for definition in info.definitions() {
            let name = plain(definition.name);
            symbols.by_name.entry(name).or_default().push(definition);
            if definition.kind == DefinitionKind::Function {
                let at = symbols.functions.entry(definition.address);
                at.or_default().push(definition);
            }
        }
        // A slot of the procedure linkage table comes last, and holds a stub until its first use.
        for (address, target) in info.slots() {
            if let SlotTarget::Symbol(name) = target {
                symbols.imports.entry(name).or_insert(address);
            }
        }
        symbols
    }

    /// `private_to` is the source file, for a global that other files cannot name.
    pub fn definition(&self, name: &str, private_to: Option<&str>) -> Option<Definition<'p>> {
        let all = self.by_name.get(plain(name))?;
        let sole = |is_wanted: &dyn Fn(&Definition) -> bool| {
            let mut wanted = all.iter().filter(|it| is_wanted(it));
            wanted.next().copied().filter(|_| wanted.next().is_none())
        };
        // Hidden symbols, and those that link-time optimisation made local, are listed under no source.
        let is_unclaimed = |it: &Definition| {
            it.name.contains(".llvm.")
                || (it.local_to).is_some_and(|file| !self.sources.contains(last_part(file)))
        };
        match private_to.map(last_part) {
            Some(file) => {
                sole(&|it| it.local_to.map(last_part) == Some(file)).or_else(|| sole(&is_unclaimed))
            }
            None => sole(&|it| it.local_to.is_none()).or_else(|| sole(&|_| true)),
        }
    }

    /// The address of a word in which the loader stores where a symbol is.
    pub fn import_slot(&self, name: &str) -> Option<u64> {
        self.imports.get(name).copied()
    }

    /// Whether code may call a function through the global offset table, as rustc's does.
    pub fn has_slot(&self, entry: u64) -> bool {
        let is_table = |slot| {
            self.info
                .section_offset(slot)
                .is_some_and(|it| it.0.starts_with(".got"))
        };
        self.slots.iter().any(|(&slot, target)| {
            let address = match *target {
                SlotTarget::Address(address) => Some(address),
                SlotTarget::Symbol(name) => self.definition(name, None).map(|it| it.address),
            };
            address == Some(entry) && is_table(slot)
        })
    }

    /// Whether no other file can call the function, so that the optimiser may have changed its signature.
    pub fn is_local(&self, entry: u64) -> bool {
        let is_local = |it: &Definition| it.local_to.is_some() || it.name.contains(".llvm.");
        (self.functions.get(&entry)).is_none_or(|all| all.iter().all(is_local))
    }

    /// The function at an address of the file, or the one that a stub there jumps to.
    pub fn target_at(&self, address: u64) -> Option<Target> {
        let Some(all) = self.functions.get(&address) else {
            return self.target_in_slot(self.slot_of_stub(address)?);
        };
        let mut names: SmallVec<_> = all.iter().map(|it| plain(it.name).to_owned()).collect();
        // Full link-time optimisation numbers static functions of one name.
        let numbered = all.iter().filter_map(|it| it.name.rsplit_once('.'));
        let numbered = numbered.filter(|it| it.1.parse::<u32>().is_ok() && !it.0.contains('.'));
        names.extend(numbered.map(|it| it.0.to_owned()));
        Some(Target {
            names,
            entry: Some(address),
        })
    }

    /// The function whose address the linker or the loader puts into a word of the global offset table.
    pub fn target_in_slot(&self, slot: u64) -> Option<Target> {
        let defined =
            |address| (self.functions.contains_key(&address)).then(|| self.target_at(address))?;
        match self.slots.get(&slot) {
            Some(&SlotTarget::Symbol(name)) => Some(Target {
                names: [name.to_owned()].into(),
                entry: self.definition(name, None).map(|it| it.address),
            }),
            _ if self.info.section_offset(slot)?.0 != ".got" => None,
            Some(&SlotTarget::Address(address)) => defined(address),
            None => {
                let bytes = self.info.loaded_bytes(&(slot..slot.checked_add(8)?))?;
                defined(u64::from_le_bytes(bytes.try_into().ok()?))
            }
        }
    }

    /// The function at an address of the running program, if it is in this file or one of `imports`.
    pub fn running_target<'n>(
        &self,
        address: u64,
        imports: impl Iterator<Item = &'n str>,
        (machine, load_bias): (&dyn Machine, u64),
    ) -> Target {
        self.target_at(address.wrapping_sub(load_bias))
            .unwrap_or_else(|| {
                let holds = |name: &&str| {
                    let mut word = [0; 8];
                    self.import_slot(name).is_some_and(|slot| {
                        machine.read_memory(slot.wrapping_add(load_bias), &mut word)
                    }) && u64::from_le_bytes(word) == address
                };
                Target {
                    names: imports.filter(holds).map(str::to_owned).collect(),
                    entry: None,
                }
            })
    }

    fn slot_of_stub(&self, address: u64) -> Option<u64> {
        const STUB_BYTES: [u64; 2] = [11, 6];
        let (section, _) = self.info.section_offset(address)?;
        let bytes = |size: u64| self.info.code(&(address..address.checked_add(size)?));
        let code = (STUB_BYTES.into_iter().find_map(bytes)).filter(|_| section.contains("plt"))?;
        let mut instructions =
            Decoder::with_ip(64, code, address, DecoderOptions::NONE).into_iter();
        let jump = instructions.find(|it| it.mnemonic() != Mnemonic::Endbr64)?;
        (jump.is_jmp_near_indirect() && jump.is_ip_rel_memory_operand())
            .then(|| jump.ip_rel_memory_address())
    }
}

//! The passes, by name.

use std::fmt;
use std::str::FromStr;

use dbgkeep_ir::Module;
use dbgkeep_ir::debug::LocationMerger;

use crate::coro_split::{self, Favour};
use crate::{Warning, optimize_functions};

macro_rules! passes {
    ($($variant:ident = $name:literal, $summary:literal, $run:expr;)*) => {
        /// A transformation. It parses from its name: `"sroa".parse::<Pass>()`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Pass {
            $(#[doc = concat!("`", $name, "` ", $summary, ".")] $variant,)*
        }

        impl Pass {
            /// Every pass.
            pub const ALL: &[Pass] = &[$(Pass::$variant,)*];

            /// Its name in `dbgkeep opt --passes`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Pass::$variant => $name,)*
                }
            }

            /// What it does, in a few words.
            pub fn summary(self) -> &'static str {
                match self {
                    $(Pass::$variant => $summary,)*
                }
            }

            /// The module is structurally sound.
            pub(crate) fn run(self, module: &mut Module) -> Vec<Warning> {
                let run: fn(&mut Module) -> Vec<Warning> = match self {
                    $(Pass::$variant => $run,)*
                };
                run(module)
            }
        }
    };
}

passes! {
    Sroa = "sroa", "splits stack slots and promotes them to SSA values",
        |module| optimize_functions(module, crate::sroa::run);
    Dce = "dce", "removes dead instructions",
        |module| optimize_functions(module, crate::dce::run);
    MergeCode = "merge-code", "hoists and sinks the instructions that all branches share",
        |module| {
            let mut locations = LocationMerger::default();
            optimize_functions(module, |editor| crate::merge_code::run(editor, &mut locations))
        };
    MergeBlocks = "merge-blocks", "joins straight-line blocks, and removes empty and unreachable ones",
        |module| optimize_functions(module, crate::merge_blocks::run);
    PointerArgs = "pointer-args", "removes each slot that only copies a pointer argument",
        |module| optimize_functions(module, |editor| {
            editor.remove_argument_slots(&editor.argument_slots(editor.module()));
        });
    CoroSplit = "coro-split", "splits coroutines, and keeps their variables visible",
        |module| coro_split::run(module, Favour::Debugger);
    CoroSplitFast = "coro-split-fast", "splits coroutines for speed, and hides what could be stale",
        |module| coro_split::run(module, Favour::Speed);
}

/// A name that no pass has. Its message lists the known ones.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no pass named {0:?}; the passes are {known}", known = known_names())]
pub struct UnknownPass(String);

fn known_names() -> String {
    let names: Vec<&str> = Pass::ALL.iter().map(|pass| pass.name()).collect();
    names.join(", ")
}

impl FromStr for Pass {
    type Err = UnknownPass;

    fn from_str(name: &str) -> Result<Self, UnknownPass> {
        let found = Self::ALL.iter().find(|pass| pass.name() == name.trim());
        found.copied().ok_or_else(|| UnknownPass(name.to_owned()))
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

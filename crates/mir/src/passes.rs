//! What we know about LLVM's passes, by the names that its dumps and options use.
//!
//! No other file names a pass of LLVM's. A new or renamed one needs a row here.

use Trait::*;

/// Finds each variable's locations, as the last pass that touches debug records.
pub const LIVE_DEBUG_VALUES: &str = "livedebugvalues";
/// Every target's last pass on IR. LLVM prints nothing around it.
pub const LAST_ON_IR: &str = "stack-protector";
/// The function pass that runs in front of the back end's loop passes.
pub const BEFORE_LOOP_PASSES: &str = "loop-simplify";
/// The optimiser runs it at the start of full link-time optimisation, and nowhere else.
pub const FIRST_IN_FULL_LTO: &str = "CrossDSOCFIPass";
/// Replaces a function by another with the same code.
pub const FOLDS_FUNCTIONS: &str = "MergeFunctionsPass";
/// The first pass after instruction selection.
pub const AFTER_SELECTION: &str = "finalize-isel";
/// Register allocation keeps debug records outside the MIR, so it can only be run from here...
pub const ALLOCATION_START: &str = "livevars";
/// ...to here, where the records are put back.
pub const ALLOCATION_END: &str = "virtregrewriter";

/// Something that is true of some of the back end's passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    /// It works on IR, and LLVM can print the module around it.
    OnIr,
    /// It causes most of the losses among the passes on IR, so it is looked at first.
    OftenLoses,
    /// It runs once for each loop, and would print as often.
    PerLoop,
    /// It changes most machine functions, and what it leaves can be judged on its own.
    Landmark,
    /// It is a part of register allocation that can lose a value.
    InAllocation,
    /// It takes the numbers of `PHI`s out of the MIR until [`ALLOCATION_END`].
    HidesPhis,
    /// It takes all debug records out of the MIR until [`ALLOCATION_END`].
    HidesRecords,
    /// It changes nothing, although its name does not say so.
    Analysis,
}

const BACK_END: &[(&str, &[Trait])] = &[
    ("pre-isel-intrinsic-lowering", &[OnIr]),
    ("expand-ir-insts", &[OnIr]),
    ("expand-large-div-rem", &[OnIr]),
    ("atomic-expand", &[OnIr]),
    ("loop-reduce", &[OnIr, OftenLoses, PerLoop]),
    ("mergeicmps", &[OnIr]),
    ("expand-memcmp", &[OnIr]),
    ("expandmemcmp", &[OnIr]),
    ("unreachableblockelim", &[OnIr]),
    ("consthoist", &[OnIr]),
    ("partially-inline-libcalls", &[OnIr]),
    ("scalarize-masked-mem-intrin", &[OnIr]),
    ("expand-reductions", &[OnIr]),
    ("select-optimize", &[OnIr]),
    ("interleaved-access", &[OnIr]),
    ("x86-partial-reduction", &[OnIr]),
    ("indirectbr-expand", &[OnIr]),
    ("type-promotion", &[OnIr]),
    ("codegenprepare", &[OnIr, OftenLoses]),
    ("dwarf-eh-prepare", &[OnIr]),
    ("dwarfehprepare", &[OnIr]),
    ("safe-stack", &[OnIr]),
    ("x86-isel", &[Landmark]),
    ("aarch64-isel", &[Landmark]),
    ("arm-isel", &[Landmark]),
    ("riscv-isel", &[Landmark]),
    ("machine-cse", &[Landmark]),
    ("peephole-opt", &[Landmark]),
    (ALLOCATION_START, &[Landmark]),
    ("phi-node-elimination", &[InAllocation, HidesPhis]),
    ("twoaddressinstruction", &[InAllocation]),
    ("register-coalescer", &[InAllocation]),
    ("machine-scheduler", &[InAllocation]),
    ("livedebugvars", &[HidesRecords]),
    ("greedy", &[InAllocation]),
    (ALLOCATION_END, &[InAllocation, Landmark]),
    ("prologepilog", &[Landmark]),
    ("branch-folder", &[Landmark]),
    ("block-placement", &[Landmark]),
    ("slotindexes", &[Analysis]),
    ("liveintervals", &[Analysis]),
    ("livestacks", &[Analysis]),
    ("virtregmap", &[Analysis]),
    ("liveregmatrix", &[Analysis]),
    ("edge-bundles", &[Analysis]),
    ("spill-code-placement", &[Analysis]),
    ("machine-cycles", &[Analysis]),
    ("machine-trace-metrics", &[Analysis]),
    ("machine-loops", &[Analysis]),
];

/// The optimiser's passes whose name in `opt -passes=` is not their class in other spelling.
const PIPELINE_NAMES: &[(&str, &str)] = &[
    ("AlwaysInlinerPass", "always-inline"),
    ("ArgumentPromotionPass", "argpromotion"),
    ("AssignmentTrackingPass", "declare-to-assign"),
    ("CorrelatedValuePropagationPass", "correlated-propagation"),
    ("DeadArgumentEliminationPass", "deadargelim"),
    ("IndVarSimplifyPass", "indvars"),
    ("InlinerPass", "inline"),
    ("LoopFullUnrollPass", "loop-unroll-full"),
    ("LoopIdiomRecognizePass", "loop-idiom"),
    ("LoopLoadEliminationPass", "loop-load-elim"),
    (FOLDS_FUNCTIONS, "mergefunc"),
    ("MergedLoadStoreMotionPass", "mldst-motion"),
    ("PromotePass", "mem2reg"),
];

/// It changes nothing, and marks a place in a pipeline at which `opt` can print.
pub const MARKER: (&str, &str) = ("no-op-module", "NoOpModulePass");
/// It names each block. For the address of a block without a name, LLVM numbers its whole function anew at each print.
pub const NAMER: &str = "function(instnamer)";
/// An analysis that no pass preserves, so that `opt` reports it as invalidated after any change.
pub const CHANGE_DETECTOR: (&str, &str) = ("require<no-op-module>", "NoOpModuleAnalysis");
/// They run in front of each group of loop passes without being named.
pub const LOOP_PREPARATION: [(&str, &str); 2] = [
    ("loop-simplify", "LoopSimplifyPass"),
    ("lcssa", "LCSSAPass"),
];

/// Whether a pass of the optimiser changes at most attributes, alignments and metadata that is not debug info.
pub fn only_annotates(name: &str) -> bool {
    let names = [
        "annotation2metadata",
        "called-value-propagation",
        "cg-profile",
        "forceattrs",
        "function-attrs",
        "infer-alignment",
        "inferattrs",
        "inject-tli-mappings",
        "rpo-function-attrs",
    ];
    names.contains(&name)
}

impl Trait {
    pub fn holds_for(self, pass: &str) -> bool {
        self.passes().any(|name| name == pass)
    }

    pub fn passes(self) -> impl Iterator<Item = &'static str> {
        let rows = BACK_END.iter();
        rows.filter_map(move |(name, traits)| traits.contains(&self).then_some(*name))
    }
}

pub fn is_analysis(pass: &str) -> bool {
    let endings = [
        "domtree",
        "domfrontier",
        "-freq",
        "-analysis",
        "-remark-emitter",
    ];
    Analysis.holds_for(pass) || endings.iter().any(|ending| pass.ends_with(ending))
}

/// Takes the short name, or the long one that `-opt-bisect-limit` prints before LLVM 22.
pub fn selects_instructions(pass: &str) -> bool {
    pass.ends_with("-isel") || pass.ends_with("Selection")
}

/// What `opt -passes=` calls a pass of the optimiser, though perhaps without some of its hyphens.
pub fn pipeline_name(class: &str) -> String {
    match PIPELINE_NAMES.iter().find(|row| row.0 == class) {
        Some((_, name)) => (*name).to_owned(),
        None => class.trim_end_matches("Pass").to_lowercase(),
    }
}

/// The names that a plugin may have given its class: `my-hoist` and `myhoist` for `my::MyHoistPass`.
pub fn likely_names(class: &str) -> Vec<String> {
    let class = class.rsplit("::").next().unwrap_or(class);
    let mut hyphenated = String::new();
    for (at, letter) in class.char_indices() {
        if letter.is_uppercase() && class[..at].ends_with(char::is_lowercase) {
            hyphenated.push('-');
        }
        hyphenated.extend(letter.to_lowercase());
    }
    let short = hyphenated.trim_end_matches("-pass");
    let mut names = vec![
        short.to_owned(),
        short.replace('-', ""),
        hyphenated.clone(),
        short.replace('-', "_"),
    ];
    names.dedup();
    names
}

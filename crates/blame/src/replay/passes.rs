//! The passes of a compile, as LLVM lists them among its messages.

/// How `-print-pass-numbers` starts the line for each run of a pass.
const RUNNING: &str = " Running pass ";

/// The analyses among the machine passes, as far as their names do not give them away.
#[rustfmt::skip]
const MACHINE_ANALYSES: &[&str] = &[
    "slotindexes", "liveintervals", "livestacks", "virtregmap", "liveregmatrix", "edge-bundles",
    "spill-code-placement", "machine-cycles", "machine-trace-metrics", "machine-loops",
];
#[rustfmt::skip]
const ANALYSIS_ENDINGS: &[&str] = &[
    "domtree", "domfrontier", "-freq", "-analysis", "-remark-emitter",
];

#[derive(Default)]
pub(super) struct Passes {
    /// The class of each of the optimiser's runs on a watched function; the first has number 1.
    pub optimizer: Vec<String>,
    /// The short names of the back end's passes, on IR and on machine code, with its analyses.
    pub back_end: Vec<String>,
}

impl Passes {
    pub fn parse(messages: &[u8]) -> Self {
        let mut passes = Self::default();
        for line in String::from_utf8_lossy(messages).lines() {
            if let Some((_, class)) = running(line) {
                passes.optimizer.push(class.to_owned());
            } else if let Some(list) = line.strip_prefix("Pass Arguments: ") {
                // Some passes run small pipelines of their own.
                let names: Vec<_> = list.split(" -").skip(1).map(str::to_owned).collect();
                if names.len() > passes.back_end.len() {
                    passes.back_end = names;
                }
            }
        }
        passes
    }
}

/// The number and the class in ` Running pass 10 SROAPass on f`.
pub(super) fn running(line: &str) -> Option<(usize, &str)> {
    let (number, rest) = line.strip_prefix(RUNNING)?.split_once(' ')?;
    Some((number.parse().ok()?, rest.split([' ', '<']).next()?))
}

pub(super) fn is_machine_analysis(name: &str) -> bool {
    MACHINE_ANALYSES.contains(&name) || ANALYSIS_ENDINGS.iter().any(|end| name.ends_with(end))
}

//! The lines in which LLVM says which passes it runs.

/// How `-print-pass-numbers` starts the line for each run of a pass.
const RUNNING: &str = " Running pass ";

/// The passes of a compile, from `-print-pass-numbers` and `-debug-pass=Arguments`.
#[derive(Default)]
pub struct Pipeline {
    /// The class of each of the optimiser's runs on a watched function; the first has number 1.
    pub optimizer: Vec<String>,
    /// The short names of the back end's passes, on IR and on machine code, with its analyses.
    pub back_end: Vec<String>,
}

/// The line that announces a dump.
#[derive(Clone, Debug)]
pub struct Banner {
    /// The class of an optimiser pass, or the short name of one in the back end.
    pub pass: String,
    /// What stands between `Before` or `After` and the stars. It starts with the pass's long name.
    pub title: String,
    pub is_before: bool,
}

/// A run of a pass that `-opt-bisect-limit` can leave out.
pub struct BisectedPass {
    number: usize,
    /// The short name, or before LLVM 22 the long one.
    pub name: String,
}

impl Pipeline {
    pub fn parse(messages: &[u8]) -> Self {
        let mut passes = Self::default();
        for line in String::from_utf8_lossy(messages).lines() {
            if let Some((_, class)) = running_pass(line) {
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
pub fn running_pass(line: &str) -> Option<(usize, &str)> {
    let (number, rest) = line.strip_prefix(RUNNING)?.split_once(' ')?;
    Some((number.parse().ok()?, rest.split([' ', '<']).next()?))
}

pub fn is_banner(line: &[u8]) -> bool {
    let marked = line.strip_prefix(b"; ").or(line.strip_prefix(b"# "));
    marked.unwrap_or(line).starts_with(b"*** IR ")
}

impl Banner {
    /// From `*** IR Dump After SROAPass on f ***` or `... After Loop Strength Reduction (loop-reduce) ***`.
    pub fn parse(line: &str) -> Option<Self> {
        let (when, rest) = line.split_once("*** IR Dump ")?.1.split_once(' ')?;
        let rest = rest
            .split_once(" ***")
            .filter(|_| ["Before", "After"].contains(&when))?
            .0;
        let first_word = rest.split([' ', '<']).next()?;
        let is_class = [" on ", "<"]
            .iter()
            .any(|next| rest[first_word.len()..].starts_with(next));
        let short_name = || rest.rsplit_once(" (")?.1.split(')').next();
        let name = match is_class {
            true => first_word,
            false => short_name().unwrap_or(first_word),
        };
        Some(Self {
            pass: name.to_owned(),
            title: rest.to_owned(),
            is_before: when == "Before",
        })
    }

    pub fn announces(&self, pass: &BisectedPass) -> bool {
        self.pass == pass.name || self.title.starts_with(&format!("{} (", pass.name))
    }
}

impl BisectedPass {
    /// The option that leaves out every optional pass after this one.
    pub fn limit(&self) -> String {
        format!("-opt-bisect-limit={}", self.number)
    }

    /// From `BISECT: running pass (460) x86-isel on function (f)`.
    pub fn parse(line: &str, function: &str) -> Option<Self> {
        let (number, rest) = line
            .strip_prefix("BISECT: running pass (")?
            .split_once(") ")?;
        let (name, unit) = rest.rsplit_once(" on function (")?;
        (unit.strip_suffix(')')? == function).then_some(Self {
            number: number.parse().ok()?,
            name: name.to_owned(),
        })
    }
}

//! Random programs without undefined behaviour, each from a seed.

pub mod c;
pub mod rust;

use std::fmt::Write;

/// The names that a statement can use.
#[derive(Default, Clone)]
struct Scope {
    /// They can be assigned to.
    integers: Vec<String>,
    /// They can only be read.
    counters: Vec<String>,
    floats: Vec<String>,
}

struct Text {
    random: fastrand::Rng,
    text: String,
    names: u32,
}

impl Text {
    fn new(seed: u64, prelude: &str) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            text: prelude.to_owned(),
            names: 0,
        }
    }

    fn line(&mut self, line: impl AsRef<str>) {
        writeln!(self.text, "  {}", line.as_ref()).unwrap();
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }
}

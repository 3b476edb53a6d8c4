//! The `why` question that follows up an example of a loss.

use dbgkeep_blame::losses::Example;

use super::output;
use super::source::short_path;

/// The arguments for `why`. A Rust symbol has dollar signs, which a shell would expand.
pub fn question(example: &Example) -> String {
    let place = format!("{}:{}", short_path(&example.file), example.line);
    let words = [&place, &example.variable, "--function", &example.function];
    output::command_line(words.into_iter())
}

//! What a line of Rust says about a variable. The IR does not record which are mutable.

use std::path::{Path, PathBuf};

use dbgkeep_ir::{Field, MdId, Node};
use hashbrown::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// It gets its value where it is declared, and keeps it.
    Immutable,
    /// `mut`, or declared without a value.
    Assignable,
    /// The line cannot be read, or a macro made the variable.
    Unknown,
}

type Reader<'a> = &'a dyn Fn(&Path) -> Option<Vec<u8>>;

pub struct Sources<'a> {
    read: Reader<'a>,
    lines: HashMap<MdId, Vec<String>>,
}

impl<'a> Sources<'a> {
    pub fn new(read: Reader<'a>) -> Self {
        let lines = HashMap::new();
        Self { read, lines }
    }

    pub fn binding(&mut self, variable: Node) -> Binding {
        binding(self.line(variable).unwrap_or_default(), name(variable))
    }

    pub fn assigns(&mut self, location: Node, variable: Node) -> bool {
        (self.line(location)).is_some_and(|line| assigns(line, name(variable)))
    }

    /// Whether no loop of its function begins before a variable is declared.
    pub fn is_outside_loops(&mut self, variable: Node) -> bool {
        let first = variable
            .subprogram()
            .map_or(1, Node::line)
            .saturating_sub(1) as usize;
        let lines = self
            .lines(variable)
            .and_then(|it| it.get(first..variable.line() as usize));
        let starts_loop = |line: &String| {
            ["loop", "while", "for"]
                .iter()
                .any(|it| mentions(line, it).next().is_some())
        };
        lines.is_some_and(|it| !it.is_empty() && !it.iter().any(starts_loop))
    }

    fn line(&mut self, node: Node) -> Option<&str> {
        Some(
            self.lines(node)?
                .get((node.line() as usize).checked_sub(1)?)?,
        )
    }

    fn lines(&mut self, node: Node) -> Option<&[String]> {
        let file = node.file()?;
        let lines = self.lines.entry(file.id()).or_insert_with(|| {
            let part = |field| String::from_utf8_lossy(file.text(field).unwrap_or_default());
            let path = PathBuf::from(&*part(Field::Directory)).join(&*part(Field::Filename));
            let text = (self.read)(&path).unwrap_or_default();
            String::from_utf8_lossy(&text)
                .lines()
                .map(String::from)
                .collect()
        });
        Some(lines)
    }
}

fn name(variable: Node<'_>) -> &str {
    str::from_utf8(variable.name().unwrap_or_default()).unwrap_or_default()
}

/// The code before and after each use of `name` as a variable, without the blanks next to it.
fn mentions<'a>(line: &'a str, name: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let code = line.split("//").next().unwrap_or_default();
    (code
        .match_indices(name)
        .map(|(at, _)| (&code[..at], &code[at + name.len()..])))
    .filter(|(before, after)| !before.ends_with(is_in_word) && !after.starts_with(is_in_word))
    .filter(|(before, _)| !name.is_empty() && !before.ends_with('.'))
    .map(|(before, after)| (before.trim_end(), after.trim_start()))
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn ends_with_word(text: &str, word: &str) -> bool {
    text.strip_suffix(word)
        .is_some_and(|rest| !rest.ends_with(is_in_word))
}

fn binding(line: &str, name: &str) -> Binding {
    let is_assignable = |(before, after): (&str, &str)| {
        let is_borrow = before.ends_with("&mut");
        // Without its `=` on this line, the variable may get its value later.
        let is_deferred = ends_with_word(
            &before[..before.rfind("let ").map_or(before.len(), |at| at + 3)],
            "let",
        ) && !after.split(';').next().unwrap_or_default().contains('=')
            && !before
                .rsplit("let")
                .next()
                .unwrap_or_default()
                .contains('=');
        ends_with_word(before, "mut") && !is_borrow || is_deferred
    };
    match mentions(line, name).map(is_assignable).max() {
        Some(true) => Binding::Assignable,
        Some(false) => Binding::Immutable,
        None => Binding::Unknown,
    }
}

/// Whether the line assigns to the variable, or to a field or an element of it.
fn assigns(line: &str, name: &str) -> bool {
    mentions(line, name).any(|(before, after)| {
        let mut depth = 0;
        let rest = after.trim_start_matches(|character| {
            depth += i32::from(character == '[') - i32::from(character == ']');
            depth > 0 || is_in_word(character) || matches!(character, '.' | ']' | ' ')
        });
        let operators = ["<<", ">>", "+", "-", "*", "/", "%", "&", "|", "^", ""];
        let rest = operators
            .iter()
            .find_map(|it| rest.strip_prefix(it)?.strip_prefix('='));
        let starts_statement = before.is_empty() || before.ends_with([';', '{', '}', '|', '>']);
        starts_statement && rest.is_some_and(|it| !it.starts_with(['=', '>']))
    })
}

#[cfg(test)]
mod tests {
    use super::Binding::{Assignable, Immutable, Unknown};
    use super::{assigns, binding};

    #[test]
    fn a_declaration_says_whether_its_variable_can_be_assigned() {
        for (line, expected) in [
            ("let x = y + 1;", Immutable),
            ("let (a, x): (u8, u8) = f(&mut x);", Immutable),
            ("fn f(x: u64, mut y: u64) {", Immutable),
            ("for x in 0..n {", Immutable),
            ("let mut x = 0;", Assignable),
            ("let x; y = 2;", Assignable),
            ("let (a, x);", Assignable),
            ("make!(xs); // x", Unknown),
        ] {
            assert_eq!(binding(line, "x"), expected, "{line}");
        }
    }

    #[test]
    fn only_a_statement_that_starts_with_the_variable_assigns_it() {
        for line in [
            "x = 1;",
            "if c { x <<= 2 }",
            "A => x.0 += 1,",
            "x[i + 1].a = 3;",
        ] {
            assert!(assigns(line, "x"), "{line}");
        }
        for line in [
            "let x = 1;",
            "x == 1",
            "x <= 1",
            "*x = 1;",
            "y.x = x;",
            "x => 1,",
            "xs = 1;",
        ] {
            assert!(!assigns(line, "x"), "{line}");
        }
    }
}

//! Simple conditions: comparisons of variables and constants, joined by `&&` and `||`.

use std::cmp::Ordering;
use std::str::FromStr;

use super::path::{SyntaxError, VariablePath};

/// One of these must hold, in all of its parts.
#[derive(Clone, Debug)]
pub struct Condition(Vec<Vec<Comparison>>);

#[derive(Clone, Debug)]
struct Comparison {
    sides: [Side; 2],
    /// Whether it holds when the first is less, equal and greater.
    outcomes: [bool; 3],
}

#[derive(Clone, Debug)]
enum Side {
    Constant(Comparable),
    /// A name that no variable has is that of an enumerator.
    Path(VariablePath),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Comparable {
    Integer(i128),
    Float(f64),
    /// As it is printed. An enumerator has its number too.
    Text(String, Option<i128>),
}

/// The longer come first.
const OPERATORS: [(&str, [bool; 3]); 6] = [
    ("==", [false, true, false]),
    ("!=", [true, false, true]),
    ("<=", [true, true, false]),
    (">=", [false, true, true]),
    ("<", [true, false, false]),
    (">", [false, false, true]),
];

impl FromStr for Condition {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let all = |text| {
            split(text, "&&")
                .into_iter()
                .map(Comparison::parse)
                .collect()
        };
        split(text, "||")
            .into_iter()
            .map(all)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// At each separator that is not in quotes, or the end of an arrow.
fn split<'t>(text: &'t str, separator: &str) -> Vec<&'t str> {
    let (mut parts, mut start, mut quote, mut previous) = (Vec::new(), 0, None, ' ');
    for (index, character) in text.char_indices() {
        match quote {
            Some(open) => quote = quote.filter(|_| character != open || previous == '\\'),
            None if matches!(character, '"' | '\'') => quote = Some(character),
            None if index >= start && previous != '-' && text[index..].starts_with(separator) => {
                parts.push(&text[start..index]);
                start = index + separator.len();
            }
            None => {}
        }
        previous = character;
    }
    parts.push(&text[start..]);
    parts
}

impl Comparison {
    fn parse(text: &str) -> Result<Self, SyntaxError> {
        let found =
            OPERATORS
                .iter()
                .find_map(|&(operator, outcomes)| match split(text, operator)[..] {
                    [left, right] => Some((left, right, outcomes)),
                    _ => None,
                });
        let (left, right, outcomes) =
            found.unwrap_or_else(|| match text.trim().strip_prefix('!') {
                Some(negated) => (negated, "0", OPERATORS[0].1),
                None => (text, "0", OPERATORS[1].1),
            });
        Ok(Self {
            sides: [Side::parse(left.trim())?, Side::parse(right.trim())?],
            outcomes,
        })
    }
}

impl Side {
    fn parse(text: &str) -> Result<Self, SyntaxError> {
        let hexadecimal = text
            .strip_prefix("0x")
            .and_then(|it| i128::from_str_radix(it, 16).ok());
        let is_number = text
            .trim_start_matches('-')
            .starts_with(|it: char| it.is_ascii_digit());
        let characters: Vec<char> = text.chars().collect();
        Ok(Self::Constant(match characters[..] {
            _ if let Some(integer) = hexadecimal.or(text.parse().ok()) => {
                Comparable::Integer(integer)
            }
            _ if let Ok(truth) = text.parse::<bool>() => Comparable::Integer(truth.into()),
            _ if is_number => {
                Comparable::Float(text.parse().map_err(|_| SyntaxError(text.to_owned()))?)
            }
            ['\'', character, '\''] => Comparable::Integer(u32::from(character).into()),
            ['\'', '\\', letter, '\''] if let Some(index) = "0tnr".find(letter) => {
                Comparable::Integer([0, 9, 10, 13][index])
            }
            ['"', .., '"'] => Comparable::Text(text.to_owned(), None),
            _ => return text.parse().map(Self::Path),
        }))
    }
}

impl Comparable {
    fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Text(left, _), Self::Text(right, _)) => Some(left.cmp(right)),
            (
                Self::Integer(left) | Self::Text(_, Some(left)),
                Self::Integer(right) | Self::Text(_, Some(right)),
            ) => Some(left.cmp(right)),
            (Self::Float(left), Self::Float(right)) => left.partial_cmp(right),
            (Self::Float(left), Self::Integer(right)) => left.partial_cmp(&(*right as f64)),
            (Self::Integer(left), Self::Float(right)) => (*left as f64).partial_cmp(right),
            _ => None,
        }
    }
}

impl Condition {
    /// The first name of each comparison, which must be that of a variable.
    pub fn subjects(&self) -> impl Iterator<Item = &VariablePath> {
        self.0.iter().flatten().filter_map(|comparison| {
            comparison.sides.iter().find_map(|side| match side {
                Side::Path(path) => Some(path),
                Side::Constant(_) => None,
            })
        })
    }

    /// `None` if that depends on a value that is unknown.
    pub(super) fn holds(
        &self,
        mut value_of: impl FnMut(&VariablePath) -> Option<Comparable>,
    ) -> Option<bool> {
        let mut compare = |comparison: &Comparison| {
            let [left, right] = comparison.sides.each_ref().map(|side| match side {
                Side::Constant(constant) => Some(constant.clone()),
                Side::Path(path) => value_of(path),
            });
            let (left, right) = left.zip(right)?;
            Some(match left.compare(&right) {
                Some(order) => comparison.outcomes[(order as i8 + 1) as usize],
                // Of things that have no order, such as NaN and a number, only `!=` holds.
                None => comparison.outcomes == OPERATORS[1].1,
            })
        };
        let each = self
            .0
            .iter()
            .map(|all| settle(all.iter().map(&mut compare), false));
        settle(each, true)
    }
}

/// One part that is `decisive` decides the whole.
fn settle(parts: impl Iterator<Item = Option<bool>>, decisive: bool) -> Option<bool> {
    let mut whole = Some(!decisive);
    for part in parts {
        if part == Some(decisive) {
            return part;
        }
        whole = whole.and(part);
    }
    whole
}

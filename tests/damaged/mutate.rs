//! Damages text in ways that often leave it readable, so that the damage gets past the parser.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

const EXTREME_NUMBERS: &str = "0 1 2 3 7 8 63 64 65 127 128 129 255 65535 65536 8388607 16777215 \
    2147483647 2147483648 4294967295 4294967296 2305843009213693952 9223372036854775807 \
    9223372036854775808 18446744073709551608 18446744073709551615 -1 -8 -2147483648 \
    -9223372036854775807 -9223372036854775808";

/// The lines and words of some sound inputs.
pub struct Dictionary {
    lines: Vec<Vec<u8>>,
    words: BTreeMap<Class, Vec<Vec<u8>>>,
}

/// Words of one class can often take each other's place: `!7` and `!9`, or two `DW_OP_` names.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Number,
    Node,
    IntegerType,
    Keyword,
    Prefixed(Vec<u8>),
    Other,
}

impl Dictionary {
    pub fn of(seeds: &[Vec<u8>]) -> Self {
        let all: BTreeSet<&[u8]> = seeds.iter().flat_map(|seed| words_of(seed)).collect();
        let mut words: BTreeMap<Class, Vec<Vec<u8>>> = BTreeMap::new();
        for word in all {
            words.entry(class_of(word)).or_default().push(word.into());
        }
        let numbers = || EXTREME_NUMBERS.split(' ');
        words.insert(Class::Number, numbers().map(Vec::from).collect());
        let types = numbers().take(16).map(|bits| format!("i{bits}").into());
        words.insert(Class::IntegerType, types.chain(["ptr".into()]).collect());
        let lines: BTreeSet<&[u8]> = seeds.iter().flat_map(|seed| lines_of(seed)).collect();
        Self {
            lines: lines.into_iter().map(Vec::from).collect(),
            words,
        }
    }

    /// `text` with one change.
    pub fn damage(&self, text: &[u8], random: &mut Rng) -> Vec<u8> {
        let (mut lines, mut words) = (lines_of(text), words_of(text));
        if words.is_empty() {
            return pick(&self.lines, random).clone();
        }
        let (line, other) = (random.usize(..lines.len()), random.usize(..lines.len()));
        match random.u8(..20) {
            0 => _ = lines.remove(line),
            1 => lines.insert(line, lines[other]),
            2 => lines.swap(line, line.saturating_sub(random.usize(1..8))),
            3 => lines.insert(line, &pick(&self.lines, random)[..]),
            4 | 5 => return move_item(text, random),
            choice => {
                let mut places = std::iter::repeat_with(|| random.usize(..words.len())).take(8);
                let place = places.find(|&at| class_of(words[at]) != Class::Other);
                let place = place.unwrap_or(words.len() / 2);
                let class = class_of(words[place]);
                let nearby = &words[place.saturating_sub(300)..words.len().min(place + 300)];
                let pool = if choice % 2 == 0 { nearby } else { &words };
                let peers: Vec<_> = pool.iter().filter(|it| class_of(it) == class).collect();
                words[place] = match self.words.get(&class) {
                    _ if choice == 6 && class == Class::Node => b"null",
                    Some(known) if choice < 12 => &pick(known, random)[..],
                    _ => peers[random.usize(..peers.len())],
                };
                return words.concat();
            }
        }
        lines.concat()
    }
}

/// Drops an operand or a field, or copies one to another list.
fn move_item(text: &[u8], random: &mut Rng) -> Vec<u8> {
    let commas: Vec<usize> = (0..text.len()).filter(|&at| text[at] == b',').collect();
    if commas.is_empty() {
        return text[..text.len() / 2].to_vec();
    }
    let (start, target) = (*pick(&commas, random), *pick(&commas, random));
    let rest = text[start + 1..].iter();
    let end = start + 1 + rest.take_while(|byte| !b",)}\n".contains(byte)).count();
    match random.bool() {
        true => [&text[..start], &text[end..]].concat(),
        false => [&text[..target], &text[start..end], &text[target..]].concat(),
    }
}

fn pick<'a, T>(items: &'a [T], random: &mut Rng) -> &'a T {
    &items[random.usize(..items.len())]
}

fn lines_of(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

/// The words, and the runs of other bytes between them.
fn words_of(text: &[u8]) -> Vec<&[u8]> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-!%@$#".contains(byte);
    text.chunk_by(|a, b| is_word(a) == is_word(b)).collect()
}

fn class_of(word: &[u8]) -> Class {
    let prefix = |length: usize| Class::Prefixed(word[..length.min(word.len())].to_vec());
    match word {
        [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => Class::Number,
        [b'!', b'0'..=b'9', ..] => Class::Node,
        [b'i', b'0'..=b'9', ..] => Class::IntegerType,
        [b'D', b'W', b'_', ..] => prefix(5),
        [b'D', b'I' | b'B', ..] | [b'!', b'D', ..] | [b'%', b'b', b'b', ..] => prefix(3),
        [b'!' | b'%' | b'@' | b'$' | b'#', ..] => prefix(1),
        [b'A'..=b'Z', ..] => Class::Prefixed(Vec::new()),
        [b'a'..=b'z', ..] => Class::Keyword,
        _ => Class::Other,
    }
}

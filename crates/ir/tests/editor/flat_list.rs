//! Splices, moves, splits and erasures, against libLLVM's results and against a plain list.
//!
//! A block is a word: capitals are instructions, `T` and `U` terminators, small letters records,
//! and `J` the branch that a split makes. In `splice-llvm22.tsv`, `<` and `>` are the ends of the
//! two blocks, `^` is LLVM's head bit and `$` its tail bit.

use std::collections::HashMap;

use dbgkeep_ir::edit::{DebugLocation, DebugUses, Editor, Position};
use dbgkeep_ir::{BlockId, Body, InstId, Item, MdId, Module, Op, Record, TypeId};

struct Blocks<'a> {
    editor: Editor<'a>,
    blocks: [BlockId; 2],
    letters: HashMap<Item, char>,
}

fn with_blocks(module: &mut Module, words: [&str; 2], edit: impl FnOnce(&mut Blocks)) -> String {
    let mut body = Body::new(&[]);
    let mut editor = Editor::new(module, &mut body);
    let blocks = ["", ""].map(|name| editor.add_block(name));
    let letters = HashMap::new();
    let mut both = Blocks {
        editor,
        blocks,
        letters,
    };
    for (word, block) in words.into_iter().zip(blocks) {
        (word.chars().filter(|&it| it != '-')).for_each(|it| both.insert(it, Position::End(block)));
    }
    edit(&mut both);
    both.blocks.map(|block| both.word(block)).join(" ")
}

impl Blocks<'_> {
    fn insert(&mut self, letter: char, position: Position) {
        let node = self.editor.module_mut().metadata.add_tuple([] as [MdId; 0]);
        let mut cursor = self.editor.at(position, None);
        let item = match letter {
            'T' | 'U' => cursor.unreachable().into(),
            'a'..='z' => cursor.record(Record::label(node, node)).into(),
            _ => cursor.insert(Op::Freeze, TypeId::I1, &[]).into(),
        };
        self.letters.insert(item, letter);
    }

    fn word(&self, block: BlockId) -> String {
        let letter = |item| *self.letters.get(&item).unwrap_or(&'J');
        let word: String = self.editor.items_in(block).map(letter).collect();
        let backwards = self.editor.items_in(block).rev().map(letter);
        assert!(backwards.eq(word.chars().rev()));
        assert!((self.editor.items_in(block)).all(|it| self.editor.block_of(it) == Some(block)));
        if word.is_empty() {
            "-".to_owned()
        } else {
            word
        }
    }

    fn item(&self, word: &str) -> Item {
        *self
            .letters
            .iter()
            .find(|it| word.starts_with(*it.1))
            .unwrap()
            .0
    }

    fn inst(&self, word: &str) -> InstId {
        self.item(word).as_inst().unwrap()
    }

    /// The position that one of LLVM's iterators means.
    fn position(&self, word: &str) -> Position {
        let end = "<>".find(&word[..1]).map(|index| self.blocks[index]);
        match (end, word.len() > 1) {
            (Some(block), true) => Position::BeforeTrailingRecords(block),
            (Some(block), false) => Position::End(block),
            (None, true) => Position::BeforeRecords(self.inst(word)),
            (None, false) => Position::AfterRecords(self.inst(word)),
        }
    }

    /// Each position in a block, with the gap of the word that it names.
    fn positions(&self, side: usize, word: &str) -> Vec<(Position, usize)> {
        let block = self.blocks[side];
        let run_start = |end: usize| word[..end].trim_end_matches(char::is_lowercase).len();
        let mut all = vec![
            (Position::Start(block), 0),
            (Position::AfterPhis(block), 0),
            (Position::End(block), word.len()),
            (
                Position::BeforeTrailingRecords(block),
                run_start(word.len()),
            ),
            (
                Position::BeforeTerminator(block),
                word.trim_end_matches(['T', 'U']).len(),
            ),
        ];
        for (index, item) in self.editor.items_in(block).enumerate() {
            match item {
                Item::Inst(inst) => all.extend([
                    (Position::BeforeRecords(inst), run_start(index)),
                    (Position::AfterRecords(inst), index),
                    (Position::After(inst), index + 1),
                ]),
                Item::Record(record) => all.extend([
                    (Position::AtRecord(record), index),
                    (Position::PastRecord(record), index + 1),
                ]),
            }
        }
        all
    }

    fn apply(&mut self, operation: &[&str]) {
        let first = operation[1];
        let last = operation[operation.len() - 1];
        let target = match operation[0].contains("After") {
            true => Position::After(self.inst(last)),
            false => self.position(last),
        };
        match operation[0] {
            "splice" => {
                let (to, start) = (self.position(first), self.position(operation[2]));
                // LLVM takes this range, which ends before it starts, for an empty one.
                let is_reversed = last.ends_with('$') && last[..1] == *operation[2];
                (self.editor).splice(start, if is_reversed { start } else { target }, to);
            }
            "split" => self.blocks[0] = self.editor.split_block(target),
            "splitBefore" => self.blocks[0] = self.editor.split_block_before(target),
            "erase" => self.editor.erase(self.inst(first), DebugUses::Salvage),
            "insert" | "insertAfter" | "record" => self.insert(first.parse().unwrap(), target),
            "move" | "moveAfter" => {
                (self.editor).move_to(self.inst(first), target, DebugLocation::Keep)
            }
            _ => {
                let inst = self.inst(first);
                (self.editor).splice(Position::BeforeRecords(inst), Position::After(inst), target);
            }
        }
    }
}

/// The model's one rule: records behind a last terminator go in front of it.
fn settled(word: &str) -> String {
    let (code, trailing) = word.split_at(word.trim_end_matches(char::is_lowercase).len());
    match code.strip_suffix(['T', 'U']) {
        Some(front) => [front, trailing, &code[front.len()..]].concat(),
        None if word.is_empty() => "-".to_owned(),
        None => word.to_owned(),
    }
}

/// The flat model's result, for the cases in which LLVM may depart from it.
fn flat_result(words: &[&str]) -> Option<String> {
    match words[2..] {
        ["splice", to, start, end] if start[..1] == end[..1] => {
            let (target, source) = (words[0], words[1]);
            let gap = |word: &str, at: &str| {
                let index = word.find(&at[..1]).unwrap_or(word.len());
                let run_start = word[..index].trim_end_matches(char::is_lowercase).len();
                if at.len() > 1 { run_start } else { index }
            };
            let (to, start) = (gap(target, to), gap(source, start));
            let end = gap(source, end).max(start);
            let pasted = [&target[..to], &source[start..end], &target[to..]].concat();
            let cut = [&source[..start], &source[end..]].concat();
            Some(format!("{} {}", settled(&pasted), settled(&cut)))
        }
        ["splitBefore", "B^"] => Some("aAJ bBtT".to_owned()),
        ["movePreserving", "A", "U"] => Some("xXuaAU bB".to_owned()),
        ["movePreserving", "T", "<"] => Some("xXwtT aA".to_owned()),
        _ => None,
    }
}

#[test]
fn every_reference_case_gives_llvms_result_or_the_flat_models() {
    let mut module = Module::new();
    let (mut as_llvm, mut as_model) = (0, 0);
    for line in include_str!("splice-llvm22.tsv").lines() {
        let (case, llvms) = line.split_once('\t').unwrap();
        let words: Vec<&str> = case.split(' ').collect();
        let ours = with_blocks(&mut module, [words[0], words[1]], |it| {
            it.apply(&words[2..])
        });
        assert_eq!(
            ours,
            flat_result(&words).unwrap_or(llvms.to_owned()),
            "{case}"
        );
        *if ours == llvms {
            &mut as_llvm
        } else {
            &mut as_model
        } += 1;
    }
    assert_eq!((as_llvm, as_model), (90, 21));
}

/// Every block of up to `count` instructions, with and without a record in each place.
fn small_blocks(letters: &str, terminator: char, count: usize) -> Vec<String> {
    let mut open = vec![String::new()];
    let mut all = Vec::new();
    for letter in letters.chars().take(count + 1) {
        let record = letter.to_ascii_lowercase();
        let runs = open
            .iter()
            .flat_map(|it| [it.clone(), format!("{it}{record}")]);
        let runs: Vec<String> = runs.collect();
        all.extend(
            runs.iter()
                .flat_map(|it| [it.clone(), format!("{it}{terminator}")]),
        );
        open = runs.iter().map(|it| format!("{it}{letter}")).collect();
    }
    all
}

/// Ids depend only on the order of insertion, so the positions hold for every rebuilt copy.
fn positions_of(module: &mut Module, words: [&str; 2]) -> [Vec<(Position, usize)>; 2] {
    let mut positions = [Vec::new(), Vec::new()];
    with_blocks(module, words, |it| {
        positions = [0, 1].map(|side| it.positions(side, words[side]))
    });
    positions
}

fn one_for_each_gap(positions: &[(Position, usize)]) -> Vec<(Position, usize)> {
    let gaps: std::collections::BTreeMap<_, _> = positions.iter().map(|it| (it.1, *it)).collect();
    gaps.into_values().collect()
}

#[test]
fn every_splice_of_small_blocks_matches_a_plain_list() {
    let mut module = Module::new();
    for target in small_blocks("XY", 'U', 1) {
        for source in small_blocks("ABC", 'T', 2) {
            let words = [&*target, &*source];
            let [outside, inside] =
                positions_of(&mut module, words).map(|it| one_for_each_gap(&it));
            let ranges = inside
                .iter()
                .flat_map(|start| inside.iter().map(move |end| (start, end)));
            for (&(start, from), &(end, until)) in ranges.filter(|(start, end)| start.1 <= end.1) {
                let (range, cut) = (
                    &source[from..until],
                    [&source[..from], &source[until..]].concat(),
                );
                let between = outside.iter().map(|&(to, gap)| {
                    (
                        to,
                        [&target[..gap], range, &target[gap..]].concat(),
                        cut.clone(),
                    )
                });
                let is_apart = |it: &&(Position, usize)| it.1 <= from || it.1 >= until;
                let within = inside
                    .iter()
                    .filter(is_apart)
                    .filter(|_| target.is_empty())
                    .map(|&(to, gap)| {
                        let gap = if gap <= from { gap } else { gap - range.len() };
                        (
                            to,
                            target.clone(),
                            [&cut[..gap], range, &cut[gap..]].concat(),
                        )
                    });
                for (to, first, second) in between.chain(within) {
                    let ours =
                        with_blocks(&mut module, words, |it| it.editor.splice(start, end, to));
                    let expected = format!("{} {}", settled(&first), settled(&second));
                    assert_eq!(ours, expected, "{words:?}: {from}..{until} to {to:?}");
                }
            }
        }
    }
}

#[test]
fn every_position_names_its_gap_for_insertions_moves_and_splits() {
    let mut module = Module::new();
    for word in small_blocks("ABCD", 'T', 3)
        .into_iter()
        .chain(["abAcdBef".to_owned()])
    {
        let words = ["xXyY", &*word];
        let [_, positions] = positions_of(&mut module, words);
        for (position, gap) in positions {
            let (front, back) = word.split_at(gap);
            let with = |letter| settled(&format!("{front}{letter}{back}"));
            let mut check = |edit: &dyn Fn(&mut Blocks), expected: String| {
                assert_eq!(
                    with_blocks(&mut module, words, edit),
                    expected,
                    "{word} {position:?}"
                );
            };
            for letter in ['N', 'r', 'U'] {
                check(
                    &|it| it.insert(letter, position),
                    format!("xXyY {}", with(letter)),
                );
            }
            let moving = |it: &mut Blocks| {
                it.editor
                    .move_to(it.inst("X"), position, DebugLocation::Keep)
            };
            check(&moving, format!("xyY {}", with('X')));
            let split = |it: &mut Blocks| it.blocks[0] = it.editor.split_block(position);
            check(&split, format!("{} {front}J", settled(back)));
        }
        for letter in word.matches(char::is_uppercase) {
            let ours = with_blocks(&mut module, words, |it| it.apply(&["erase", letter]));
            assert_eq!(ours, format!("xXyY {}", settled(&word.replace(letter, ""))));
        }
    }
}

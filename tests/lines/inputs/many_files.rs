// Merged calls in a unit whose rows come from many of the library's files, some of them on line 0.
use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;

#[inline(never)]
fn report(kind: usize, total: usize) {
    println!("{kind} {total}");
}

#[inline(never)]
fn tally(text: &str) {
    let (mut counts, mut sorted) = (HashMap::new(), BTreeMap::new());
    for word in text.split(' ') {
        *counts.entry(word.to_lowercase()).or_insert(0) += 1;
        sorted.insert(word.len(), word.parse::<u32>().unwrap_or(0));
        match black_box(word.len()) {
            1 => report(1, counts.len()),
            2 => report(2, sorted.len()),
            _ => report(3, word.rfind('e').unwrap_or(0)),
        }
    }
}

fn main() {
    tally(black_box("a 12 Three"));
}

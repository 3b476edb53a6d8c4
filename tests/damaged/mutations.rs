//! A short, seeded run of each fuzz target. `DBGKEEP_MUTATIONS=100000` makes it a long one.

use std::panic::catch_unwind;

use fastrand::Rng;

use crate::mutate::Dictionary;
use crate::{seeds, targets};

#[test]
fn ir_is_read_checked_and_written() {
    survives_damage_to_text(&seeds::ir(), targets::ir);
}

#[test]
fn ir_is_fixed() {
    survives_damage_to_text(&seeds::ir(), targets::fix);
}

#[test]
fn ir_goes_through_each_pass() {
    survives_damage_to_text(&seeds::ir(), targets::passes);
}

#[test]
fn mir() {
    survives_damage_to_text(&seeds::mir(), targets::mir);
}

#[test]
fn expressions() {
    survives_damage_to_text(&seeds::expressions(), targets::expression);
}

#[test]
fn elf() {
    survives(&seeds::elf(), targets::elf, |bytes, random| {
        let mut bytes = bytes.to_vec();
        let place = random.usize(..bytes.len());
        bytes[place] = random.u8(..);
        bytes
    });
}

pub fn rounds(usually: u64) -> u64 {
    std::env::var("DBGKEEP_MUTATIONS").map_or(usually, |count| count.parse().unwrap())
}

fn survives_damage_to_text(seeds: &[Vec<u8>], target: fn(&[u8]) -> bool) {
    let dictionary = Dictionary::of(seeds);
    survives(seeds, target, |text, random| {
        dictionary.damage(text, random)
    });
}

fn survives(
    seeds: &[Vec<u8>],
    target: fn(&[u8]) -> bool,
    damage: impl Fn(&[u8], &mut Rng) -> Vec<u8>,
) {
    let rounds = rounds(200);
    let mut accepted = 0;
    for (round, seed) in (0..rounds).zip(seeds.iter().cycle()) {
        let mut random = Rng::with_seed(round);
        let input = (0..random.u8(1..4)).fold(seed.clone(), |input, _| damage(&input, &mut random));
        let is_accepted = catch_unwind(|| target(&input)).unwrap_or_else(|_| {
            let kept = format!("{}/damaged-{round}", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(&kept, &input).unwrap();
            panic!("the input is in {kept}")
        });
        accepted += u64::from(is_accepted);
    }
    assert!(
        rounds / 10 < accepted && accepted < rounds,
        "{accepted} of {rounds} were read"
    );
}
